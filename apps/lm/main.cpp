#include <fmt/format.h>

#include "lm/commands.hpp"
#include "lm/serve/serve.hpp"
#include "lm/text.hpp"
#include "support/command_line.hpp"

namespace lm {
namespace {

CLI::Option* add_quantity(CLI::App& command, const auto& quantity, auto& value) {
  const auto store = [quantity, &value](const std::string& text) {
    try {
      value = quantity.parse(text, "--");
    } catch (const sy::Error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
  CLI::Option* option = command.add_option_function<std::string>(std::string("--") + quantity.name,
                                                                 store, quantity.help);
  if constexpr (requires { quantity.show(value); }) option->default_str(quantity.show(value));
  return option->type_name(quantity.placeholder());
}

CLI::Option* add_path(CLI::App& command, const std::string& name, const char* type, auto& path,
                      const std::string& help) {
  const auto store = [name, &path](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(name + " cannot be empty");
    path = text;
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(type);
}

void add_source(CLI::App& command, Source& source, const std::string& otherwise) {
  add_path(command, "--data", "FILE", source.file, "The text; by default " + otherwise);
  command
      .add_option("--encoding", source.encoding,
                  "Its encoding, such as windows-1252, unless it is UTF-8 or has a byte-order mark")
      ->type_name("NAME");
}

CLI::Option* add_pretrained(CLI::App& command, std::optional<std::filesystem::path>& pretrained) {
  return add_path(command, "--pretrained", "NAME|DIR", pretrained,
                  "A model on Hugging Face's hub, such as HuggingFaceTB/SmolLM2-135M-Instruct, or "
                  "a folder in their format");
}

void add_model(CLI::App& command, ModelSource& from) {
  add_path(command, "DIR", "", from.folder, "The run's folder")
      ->excludes(add_pretrained(command, from.pretrained));
  add_quantity(command,
               precision_choice("Of a transformer's weights; native is as they are stored"),
               from.precision);
}

void add_layout(CLI::App& command, Layout& layout) {
  add_quantity(command, Count{"devices", 1, 65'536, "Devices to train on"}, layout.devices)
      ->default_str("1");
  add_quantity(command,
               Choice<Parallel>{"parallel",
                                {"data", "sharded", "tensor"},
                                "What they divide: the batch, that and the weights, or the layers"},
               layout.parallel);
  add_quantity(command, Count{"accumulate", 1, 65'536, "Take a batch in parts, to save memory"},
               layout.accumulate);
}

void add_train(CLI::App& command, TrainOptions& options) {
  add_source(command, options.source, "Shakespeare's plays");
  add_path(command, "--out", "DIR", options.folder, "The run's folder")
      ->default_str(options.folder);
  add_quantity(command,
               Choice<Preset>{"preset", {"xla-jl", "nanogpt"}, "The settings of a published run"},
               options.preset)
      ->excludes(add_pretrained(command, options.pretrained));
  for_each_setting(
      [&](const auto& quantity, auto& value) {
        add_quantity(command, quantity, value)
            ->each([&options, name = quantity.name](const std::string&) {
              options.flags.given.insert(name);
            });
      },
      options.flags.values);
  add_layout(command, options.layout);
  CLI::Option* resume =
      command.add_flag("--resume", options.resume, "Go on with the run in the folder");
  command.add_flag("--overwrite", options.overwrite, "Replace the run in the folder")
      ->excludes(resume);
  command.callback([&] {
    if (const int signal = run_train(options); signal != 0) throw CLI::RuntimeError(128 + signal);
  });
}

void add_sample(CLI::App& command, ModelSource& from, Sampling& sampling) {
  add_model(command, from);
  const auto store_prompt = [&](const std::string& text) {
    try {
      sampling.prompt = from_utf8(text);
    } catch (const sy::Error& error) {
      throw CLI::ValidationError("--prompt", error.what());
    }
  };
  command.add_option_function<std::string>("--prompt", store_prompt, "The text to continue");
  command.add_flag("--chat", sampling.chat, "Reply to the prompt as to a user's message");
  add_quantity(command, Count{"length", 1, 1'000'000, "Tokens to write"}, sampling.length)
      ->default_str("1000, or 200 if pretrained");
  add_quantity(command, Quantity<double>{"temperature", 0, 100, "Lower is more cautious"},
               sampling.draws.temperature);
  add_quantity(command, Count{"top-k", 1, 1'000'000'000, "Draw from only the likeliest tokens"},
               sampling.draws.top_k)
      ->default_str("");
  add_quantity(command, Number{"top-p", 0, 1, "Draw from the likeliest that add up to this"},
               sampling.draws.top_p);
  add_quantity(command, kSeed, sampling.draws.seed);
  command.callback([&] { run_sample(from, sampling); });
}

void add_eval(CLI::App& command, ModelSource& from, Source& source, bool& json) {
  add_model(command, from);
  add_source(command, source, "the one that the model was trained on");
  command.add_flag("--json", json, "Print the figures as JSON, and no samples");
  command.callback([&] { run_eval(from, source, json); });
}

void add_serve(CLI::App& command, ModelSource& from, ServeOptions& options) {
  add_model(command, from);
  add_quantity(command, Count{"port", 0, 65'535, "0 is any that is free"}, options.port);
  command
      .add_option("--host", options.host, "The address to listen on; any but loopback needs a key")
      ->type_name("ADDRESS")
      ->default_str(options.host);
  add_path(command, "--api-key-file", "FILE", options.key_file,
           "Holds the key that clients must send; by default it is in SYSTOLE_API_KEY");
  command.add_option("--name", options.name, "The model's name in requests")->type_name("NAME");
  add_quantity(command, Count{"batch", 1, 256, "Requests that run at once"},
               options.generator.batch);
  add_quantity(command, Count{"queue", 0, 256, "Requests that may wait"}, options.queue);
  add_quantity(command, Count{"context", 1, 1 << 24, "Tokens in a prompt and its completion"},
               options.generator.context)
      ->default_str("the model's, up to 8192");
  add_quantity(command,
               Count{"cache-tokens", 1, 1 << 30, "Tokens in the key-value cache of all requests"},
               options.generator.cache_tokens)
      ->default_str("2048 for each of the batch");
  command.callback([&] { run_serve(from, options); });
}

}  // namespace
}  // namespace lm

int main(int argc, char** argv) try {
  CLI::App app(
      "Trains, runs and serves language models: small ones from scratch, and pretrained ones.",
      "systole-lm");
  lm::TrainOptions training;
  lm::ModelSource from;
  lm::Sampling sampling;
  lm::Source source;
  lm::ServeOptions serving;
  bool json = false;
  lm::add_train(*app.add_subcommand("train", "Train a model on a text"), training);
  lm::add_sample(*app.add_subcommand("sample", "Write new text"), from, sampling);
  lm::add_eval(
      *app.add_subcommand("eval", "Compare the model with a Markov chain on a text's last 10%"),
      from, source, json);
  lm::add_serve(*app.add_subcommand("serve", "Answer requests of OpenAI's API"), from, serving);
  CLI::App& text = *app.add_subcommand("text", "Print a text as training reads it, in UTF-8");
  lm::add_source(text, source, "Shakespeare's plays");
  text.callback([&] { lm::run_text(source); });
  return support::run(app, argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "systole-lm: %s\n", error.what());
  return 1;
}
