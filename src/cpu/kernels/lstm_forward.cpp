#include <bit>

#include "cpu/kernels/cell.hpp"
#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/product.hpp"
#include "cpu/kernels/recurrence.hpp"
#include "cpu/kernels/thin_product.hpp"

namespace systole::detail::kernels {
namespace {

/// Whether the weights meet too few rows to repay their packing.
bool is_thin(LstmSizes sizes) { return sizes.steps * sizes.batch <= 8; }

/// A thin product is cut into bands of whole rows, each with sums of its own. A processor that took
/// the same columns of every row would use only some sets of its cache. The two weights count as
/// one matrix, so that the bands are equal and threads get the same number.
Index bands_in(LstmSizes sizes) {
  const auto wanted = static_cast<std::size_t>(divide_up(sizes.inputs + sizes.hidden, 128));
  return std::min<Index>(16, static_cast<Index>(std::bit_ceil(wanted)));
}

Index packed_size(LstmSizes sizes) {
  const Index width = 4 * sizes.hidden;
  return is_thin(sizes) ? (bands_in(sizes) - 1) * sizes.batch * width
                        : Packed::size(sizes.inputs + sizes.hidden, width);
}

/// The scratch holds the packed weights or the bands' sums, and then, unless they are saved, the
/// gates of one span.
class Forward {
 public:
  explicit Forward(const LstmForward& call)
      : call_(call),
        batch_(call.sizes.batch),
        hidden_(call.sizes.hidden),
        width_(4 * hidden_),
        span_(span_steps(call.sizes)),
        scratch_(align_to_line(call.scratch)) {}

  void run_thin(Threads& threads) const {
    const Index bands = bands_in(call_.sizes);
    const auto wanted = static_cast<std::size_t>(weight_reading_tasks(threads, call_.sizes, bands));
    const auto tasks = static_cast<Index>(std::bit_floor(wanted));
    for (Index step = 0; step < call_.sizes.steps; ++step) {
      sweep(
          threads, tasks, call_.arguments.hidden_weight, bands,
          [&](Index band) { multiply_band(step, band); },
          [&](Index task) { merge_bands(step, share(bands, task, tasks), 1); });
      parallel_for(threads, 1, [&](Index /*task*/) {
        merge_bands(step, {0, bands}, bands / tasks);
        finish_step(step, {0, batch_});
      });
    }
  }

  void run_packed(Threads& threads) const {
    const StepWeight input_weight(scratch_, call_.sizes.inputs, width_, call_.in_pairs);
    const StepWeight hidden_weight(input_weight.end(), hidden_, width_, call_.in_pairs);
    const Index packers = weight_reading_tasks(threads, call_.sizes, hidden_);
    parallel_for(threads, packers, [&](Index task) {
      input_weight.fill(call_.arguments.input_weight, false, task, packers);
      hidden_weight.fill(call_.arguments.hidden_weight, false, task, packers);
    });
    const Index tasks = recurrence_tasks(threads, call_.sizes);
    parallel_for(threads, tasks, [&](Index task) {
      recur(share(batch_, task, tasks), input_weight, hidden_weight);
    });
  }

 private:
  Input x(Index step, Index row) const {
    return Input{call_.arguments.x, call_.sizes.inputs}.from(step * batch_ + row, 0);
  }
  Output ys(Index step, Index row) const {
    return Output{call_.results.ys, hidden_}.from(step * batch_ + row, 0);
  }
  Input state_before(Index step, Index row) const {
    return step == 0 ? Input{call_.arguments.h0, hidden_}.from(row, 0) : ys(step - 1, row);
  }
  Output gates(Index step, Index row) const {
    if (call_.gates != nullptr) return Output{call_.gates, width_}.from(step * batch_ + row, 0);
    return Output{scratch_ + packed_size(call_.sizes), width_}.from(step % span_ * batch_ + row, 0);
  }
  float* cell(Index step, Index row) const {
    if (call_.cells != nullptr) return call_.cells + (step * batch_ + row) * hidden_;
    return call_.results.c_last + row * hidden_;
  }

  /// The first band's sums are the gates themselves, and begin with the bias or the table's rows.
  Output band_sums(Index step, Index band) const {
    return band == 0 ? gates(step, 0) : Output{scratch_ + (band - 1) * batch_ * width_, width_};
  }

  /// Adds bands in pairs, starting with those `gap` apart. So each task adds its own, and less
  /// moves between cores, in an order that does not depend on the tasks.
  void merge_bands(Index step, Range bands, Index gap) const {
    for (; gap < bands.size(); gap *= 2) {
      for (Index band = bands.begin; band < bands.end; band += 2 * gap)
        add_rows<float>(band_sums(step, band + gap), 1, batch_ * width_,
                        band_sums(step, band).data);
    }
  }

  void multiply_band(Index step, Index band) const {
    const Output sums = band_sums(step, band);
    Input initial = {band == 0 ? call_.arguments.bias : nullptr, 0};
    if (band == 0 && call_.sizes.inputs == 0) {
      look_up(call_.lookup, call_.arguments.input_weight, {step * batch_, (step + 1) * batch_},
              sums.data);
      initial = sums;
    }
    const auto add = [&](Input left, const float* weight, Range depth) {
      if (depth.size() <= 0) return;
      thin_product({batch_,
                    depth.size(),
                    width_,
                    left.from(0, depth.begin),
                    {weight + depth.begin * width_, width_},
                    initial,
                    sums});
      initial = sums;
    };
    const Index inputs = call_.sizes.inputs;
    const Range own = share(inputs + hidden_, band, bands_in(call_.sizes));
    add(x(step, 0), call_.arguments.input_weight, {own.begin, std::min(own.end, inputs)});
    add(state_before(step, 0), call_.arguments.hidden_weight,
        {std::max(own.begin, inputs) - inputs, own.end - inputs});
  }

  void recur(Range rows, const StepWeight& input_weight, const StepWeight& hidden_weight) const {
    const Index steps = call_.sizes.steps;
    for (Index step = 0; step < steps; ++step) {
      const Output z = gates(step, rows.begin);
      if (call_.sizes.inputs == 0) {
        look_up(call_.lookup, call_.arguments.input_weight,
                {step * batch_ + rows.begin, step * batch_ + rows.end}, z.data);
      } else if (step % span_ == 0) {
        input_weight.run({.rows = rows.size(),
                          .left = x(step, rows.begin),
                          .right = input_weight.packed(),
                          .initial = {call_.arguments.bias, 0},
                          .result = z,
                          .groups = std::min(span_, steps - step),
                          .group_rows = batch_});
      }
      Upcoming upcoming;
      upcoming.add(ys(step, rows.begin), rows.size(), hidden_);
      upcoming.add({cell(step, rows.begin), hidden_}, rows.size(), hidden_);
      if (step + span_ < steps) {
        upcoming.add(x(step + span_, rows.begin), rows.size(), call_.sizes.inputs);
      }
      hidden_weight.run({.rows = rows.size(),
                         .left = state_before(step, rows.begin),
                         .right = hidden_weight.packed(),
                         .initial = z,
                         .result = z,
                         .upcoming = &upcoming});
      finish_step(step, rows);
    }
  }

  void finish_step(Index step, Range rows) const {
    const Index start = rows.begin * hidden_;
    float* new_cell = cell(step, rows.begin);
    float* output = ys(step, rows.begin).data;
    cell_step({.rows = rows.size(),
               .hidden = hidden_,
               .gates = gates(step, rows.begin).data,
               .previous_cell = step == 0 ? call_.arguments.c0 + start : cell(step - 1, rows.begin),
               .cell = new_cell,
               .output = output});
    if (step + 1 < call_.sizes.steps) return;
    const Index size = rows.size() * hidden_;
    std::copy_n(output, size, call_.results.h_last + start);
    if (call_.cells != nullptr) std::copy_n(new_cell, size, call_.results.c_last + start);
  }

  LstmForward call_;
  Index batch_, hidden_, width_, span_;
  float* scratch_;
};

}  // namespace

std::int64_t lstm_saving_scratch(LstmSizes sizes) { return kLine + packed_size(sizes); }

std::int64_t lstm_scratch(LstmSizes sizes) {
  return lstm_saving_scratch(sizes) + span_steps(sizes) * sizes.batch * 4 * sizes.hidden;
}

void lstm_forward(const LstmForward& call, Threads& threads) {
  if (is_thin(call.sizes)) {
    Forward(call).run_thin(threads);
  } else {
    Forward(call).run_packed(threads);
  }
}

}  // namespace systole::detail::kernels
