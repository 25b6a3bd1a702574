// Simonyan and Zisserman's image classifier: sixteen convolutions and three dense layers.
#pragma once

#include <systole/systole.hpp>

struct Vgg19 {
  /// Each stage ends by halving the image.
  std::array<std::vector<systole::nn::Conv>, 5> stages;
  std::array<systole::nn::Linear, 3> dense;
  SYSTOLE_FIELDS(stages, dense)

  static constexpr std::array kDepths{2, 2, 4, 4, 4};

  /// For images of 224 x 224, and 1000 classes. The variance of each layer's values stays the same.
  static Vgg19 init(const systole::Array& key) {
    namespace sy = systole;
    int layer = 0;
    const auto draw = [&](const sy::Shape& shape, std::int64_t inputs) {
      const double bound = std::sqrt(6 / static_cast<double>(inputs));
      return sy::random::uniform(sy::random::fold_in(key, layer++), shape, sy::f32, -bound, bound);
    };
    Vgg19 model;
    std::int64_t inputs = 3;
    for (std::size_t i = 0; i < kDepths.size(); ++i) {
      const std::int64_t outputs = std::min(64 << i, 512);
      for (int k = 0; k < kDepths[i]; ++k, inputs = outputs)
        model.stages[i].push_back(
            {draw({3, 3, inputs, outputs}, 9 * inputs), sy::zeros({outputs}), {.padding = 1}});
    }
    const sy::Shape sizes{inputs * 7 * 7, 4096, 4096, 1000};
    for (std::size_t i = 0; i < model.dense.size(); ++i)
      model.dense[i] = {draw({sizes[i], sizes[i + 1]}, sizes[i]), sy::zeros({sizes[i + 1]})};
    return model;
  }

  /// From the tensors of torchvision's model, whose names count its activations and pools too.
  static Vgg19 from_torchvision(const systole::io::ArrayFile& file,
                                const std::string& prefix = "") {
    namespace sy = systole;
    const auto read = [&](const char* part, std::size_t place, const char* field) {
      return file.load(sy::Array(), prefix + part + std::to_string(place) + field);
    };
    Vgg19 model;
    for (std::size_t i = 0, place = 0; i < kDepths.size(); ++i, ++place) {
      for (int k = 0; k < kDepths[i]; ++k, place += 2) {
        model.stages[i].push_back(
            {sy::permute_dims(read("features.", place, ".weight"), {2, 3, 1, 0}),
             read("features.", place, ".bias"),
             {.padding = 1}});
      }
    }
    for (std::size_t i = 0; i < model.dense.size(); ++i)
      model.dense[i] = {sy::transpose(read("classifier.", 3 * i, ".weight")),
                        read("classifier.", 3 * i, ".bias")};
    return model;
  }

  /// images [batch, height, width, 3] -> logits [batch, classes]. A key turns dropout on.
  systole::Array operator()(systole::Array x, const std::optional<systole::Array>& key = {}) const {
    namespace sy = systole;
    for (const auto& stage : stages) {
      for (const sy::nn::Conv& conv : stage) x = sy::nn::relu(conv(x));
      x = sy::max_pool(x, {2});
    }
    // Channels first, as the published weights expect.
    x = sy::reshape(sy::moveaxis(x, -1, 1), {x.shape(0), -1});
    for (int i = 0; i < 2; ++i) {
      x = sy::nn::relu(dense[i](x));
      if (key) x = sy::nn::Dropout{0.5}(x, sy::random::fold_in(*key, i));
    }
    return dense[2](x);
  }
};

/// With the logits.
inline std::pair<systole::Array, systole::Array> vgg19_loss(const Vgg19& model,
                                                            const systole::Array& images,
                                                            const systole::Array& labels) {
  const systole::Array logits = model(images);
  return {systole::mean(systole::nn::cross_entropy(logits, labels)), logits};
}
