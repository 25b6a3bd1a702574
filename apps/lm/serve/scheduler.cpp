#include "lm/serve/scheduler.hpp"

namespace lm {

using sy::models::Generated;

struct Scheduler::Job {
  sy::models::Request request;
  /// The generator's, once it has the request.
  std::optional<std::int64_t> id = {};
  std::deque<Generated> drawn = {};
  std::condition_variable has_drawn = {};
  /// Whether it has finished, or its ticket has ended.
  bool is_over = false;

  void deliver(const Generated& token) {
    drawn.push_back(token);
    is_over = is_over || token.finish != Generated::Finish::no;
    has_drawn.notify_one();
  }
};

Scheduler::Scheduler(const Model& model, const sy::models::GeneratorOptions& options,
                     std::int64_t queue)
    : make_engine_([model, options]() -> Engine {
        const auto* transformer = std::get_if<Transformer>(&model);
        if (transformer != nullptr) return sy::models::Generator(*transformer, options);
        return RecurrentGenerator(model, options);
      }),
      engine_(make_engine_()),
      context_(std::visit([](const auto& own) { return own.context(); }, *engine_)),
      places_(options.batch + queue),
      thread_([this] { work(); }) {}

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

std::unique_ptr<Scheduler::Ticket> Scheduler::submit(sy::models::Request request) {
  const std::scoped_lock lock(mutex_);
  const std::size_t taken = std::ranges::count(jobs_, false, &Job::is_over);
  if (taken >= places_) return nullptr;
  jobs_.push_back(std::shared_ptr<Job>(new Job{std::move(request)}));
  has_work_.notify_one();
  return std::make_unique<Ticket>(*this, jobs_.back());
}

template <class Generator>
void Scheduler::advance(Generator& generator, std::unique_lock<std::mutex>& lock) {
  for (const auto& job : jobs_) {
    if (job->is_over && job->id) generator.cancel(*job->id);
    if (!job->is_over && !job->id) job->id = generator.add(std::move(job->request));
  }
  std::erase_if(jobs_, [](const auto& job) { return job->is_over; });
  if (generator.empty()) return;
  lock.unlock();
  const std::vector<Generated> drawn = generator.step();
  lock.lock();
  for (const Generated& token : drawn)
    (*std::ranges::find(jobs_, std::optional(token.request), &Job::id))->deliver(token);
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_ending_ || !jobs_.empty(); });
    if (is_ending_) return;
    try {
      if (!engine_) engine_ = make_engine_();
      std::visit([&](auto& generator) { advance(generator, lock); }, *engine_);
    } catch (const std::exception& error) {
      if (!lock) lock.lock();
      std::fprintf(stderr, "systole-lm: %s\n", error.what());
      for (const auto& job : jobs_) job->deliver({0, 0, Generated::Finish::failure});
      jobs_.clear();
      engine_.reset();
    }
  }
}

Scheduler::Ticket::~Ticket() {
  const std::scoped_lock lock(scheduler_.mutex_);
  job_->is_over = true;
}

std::optional<Generated> Scheduler::Ticket::next(std::chrono::milliseconds patience) {
  std::unique_lock lock(scheduler_.mutex_);
  if (!job_->has_drawn.wait_for(lock, patience, [&] { return !job_->drawn.empty(); }))
    return std::nullopt;
  const Generated token = job_->drawn.front();
  job_->drawn.pop_front();
  return token;
}

}  // namespace lm
