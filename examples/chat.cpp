// Chats with a pretrained model: `chat [NAME or FOLDER]`, and then a message on each line.
#include <iostream>
#include <systole/models.hpp>

namespace models = systole::models;

int main(int argc, char** argv) try {
  const auto [model, tokenizer, config] =
      models::load(argc > 1 ? argv[1] : "HuggingFaceTB/SmolLM2-135M-Instruct");
  models::Generator generator(model);
  std::vector<models::Message> messages;
  for (std::string line; std::getline(std::cin, line);) {
    messages.push_back({"user", line});
    const models::Tokens reply = generator.generate({.prompt = tokenizer.encode_chat(messages),
                                                     .max_tokens = 200,
                                                     .sampling = {.temperature = 0.3},
                                                     .end_tokens = tokenizer.end_tokens()});
    messages.push_back({"assistant", tokenizer.decode(reply)});
    std::cout << "Reply: " << messages.back().content << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
