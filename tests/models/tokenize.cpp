// For test_tokenizers.py: `systole_tokenize SOURCE FILE` prints the file's tokens.
#include <fstream>
#include <iostream>
#include <sstream>
#include <systole/models.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) throw systole::Error("usage: systole_tokenize SOURCE FILE");
  const std::string text = (std::ostringstream() << std::ifstream(argv[2]).rdbuf()).str();
  for (const std::int32_t token : systole::models::load_tokenizer(argv[1]).encode(text))
    std::cout << token << ' ';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
