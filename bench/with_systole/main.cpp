#include <chrono>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <map>

#include "gpu_work.hpp"
#include "worker.hpp"

std::string bench::target() {
  const char* name = std::getenv("SYSTOLE_BENCH_TARGET");
  if (name == nullptr) throw sy::Error("set SYSTOLE_BENCH_TARGET to a GPU, such as cuda:h100");
  return name;
}

void bench::describe(const std::string& dump, const sy::Executable& program) {
  const GpuWork work = read_gpu_work(dump, program.memory());
  std::cout << work.launches << ' ' << work.waits << ' ' << work.memory.total() << '\n';
}

void bench::serve(const std::function<double(int)>& run, const std::function<void()>& prepare) {
  for (int count = 0; std::cin >> count;) {
    double number = 0;
    std::chrono::duration<double> seconds{};
    for (int i = 0; i < (prepare ? count : 1); ++i) {
      if (prepare) prepare();
      const auto start = std::chrono::steady_clock::now();
      number = run(prepare ? 1 : count);
      seconds += std::chrono::steady_clock::now() - start;
    }
    std::cout << std::setprecision(9) << seconds.count() << ' ' << number << '\n' << std::flush;
  }
}

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(const bench::Job&)> tasks{
      {"lstm", bench::lstm},
      {"custom_rnn", bench::custom_rnn},
      {"lstm_sample", bench::lstm_sample},
      {"gpt_small", bench::gpt_small},
      {"gpt2_decode", bench::gpt2_decode},
      {"llama_prompt", bench::llama_prompt},
      {"llama_decode", bench::llama_decode},
      {"lora", bench::lora},
      {"vgg19", bench::vgg19},
      {"resnet", bench::resnet},
      {"depthwise", bench::depthwise},
      {"dispatch", bench::dispatch},
      {"product", bench::product},
      {"matmul_f64", bench::product},
      {"gp_gradient", bench::gp_gradient},
      {"eigh", bench::eigh},
      {"svd", bench::svd},
      {"sort", bench::sort},
      {"lifted", bench::lifted},
      {"kepler", bench::kepler},
      {"projectile", bench::projectile},
      {"mandelbrot", bench::mandelbrot}};
  if (argc == 4 && std::string_view(argv[1]) == "describe") {
    bench::describe(argv[3], systole::load_executable(argv[2], {bench::target()}));
    return 0;
  }
  if (argc != 5 || !tasks.contains(argv[1]))
    throw systole::Error(
        "usage: systole_bench TASK PROBLEM RESULTS VARIANT, or describe MODULE DUMP");
  tasks.at(argv[1])({systole::io::SafetensorsFile(argv[2]), argv[3], argv[4]});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
