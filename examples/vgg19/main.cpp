// VGG19's forward and backward pass, with the batch divided among all the devices.
//   vgg19                  random weights and images
//   vgg19 PROBLEM RESULTS  both safetensors files. The first has torchvision's weights, `images`
//                          and `labels`; the second gets `logits` and `gradients`.
#include <chrono>
#include <iostream>

#include "vgg19.hpp"

namespace sy = systole;

namespace {

/// The first call compiles, so the second is timed.
auto timed(const char* what, const auto& f) {
  sy::block_until_ready(f());
  const auto start = std::chrono::steady_clock::now();
  auto result = f();
  sy::block_until_ready(result);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cout << what << ": " << seconds.count() << " s\n";
  return result;
}

struct Results {
  sy::Array logits;
  Vgg19 gradients;
  SYSTOLE_FIELDS(logits, gradients)
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 1 && argc != 3) throw sy::Error("usage: vgg19 [PROBLEM RESULTS]");
  const sy::Mesh mesh{{"data", -1}};
  Vgg19 model;
  sy::Array images, labels;
  if (argc == 3) {
    const sy::io::SafetensorsFile problem(argv[1]);
    model = Vgg19::from_torchvision(problem);
    images = problem.load(images, "images");
    labels = problem.load(labels, "labels");
  } else {
    const auto [for_model, for_images] = sy::random::split(sy::random::key(0));
    model = Vgg19::init(for_model);
    images = sy::random::normal(for_images, {std::max<std::int64_t>(mesh.size(), 2), 224, 224, 3});
    labels = sy::arange(images.shape(0));
  }
  if (mesh.size() > 1) {
    model = sy::shard(model, mesh);
    images = sy::shard(images, mesh, {"data"});
  }
  std::cout << images.shape(0) << " images on " << mesh.size() << ' ' << sy::devices()[0].platform
            << " device(s)\n";

  const auto forward = sy::jit([](const Vgg19& net, const sy::Array& x) { return net(x); });
  const auto backward = sy::jit(sy::value_and_grad(vgg19_loss));
  const sy::Array logits = timed("forward", [&] { return forward(model, images); });
  const auto [value, gradients] =
      timed("forward and backward", [&] { return backward(model, images, labels); });
  std::cout << "loss " << value.first << ", gradient's norm " << sy::optim::global_norm(gradients)
            << '\n';
  if (argc == 3) sy::io::save_safetensors(argv[2], Results{logits, gradients});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
