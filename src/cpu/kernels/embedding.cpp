#include "cpu/kernels/embedding.hpp"

#include <limits>

#include "cpu/kernels/thin_product.hpp"

namespace systole::detail::kernels {

void look_up(const Embedding& call, const float* table, Range positions, float* rows) {
  for (Index i = positions.begin; i < positions.end; ++i, rows += call.features) {
    const Index entry = call.indices[i];
    if (entry >= 0 && entry < call.entries) {
      std::copy_n(table + entry * call.features, call.features, rows);
    } else {
      std::fill_n(rows, call.features, std::numeric_limits<float>::quiet_NaN());
    }
  }
}

void embedding(const Embedding& call, const float* table, float* rows, Threads& threads) {
  const Index tasks = task_count(threads, kCostOfReading * call.count * call.features, call.count);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(call.count, task, tasks);
    look_up(call, table, own, rows + own.begin * call.features);
  });
}

// A task owns some of the entries, so each sum has one writer and a fixed order.
void embedding_gradient(const Embedding& call, const float* d_rows, float* d_table,
                        Threads& threads) {
  const Index tasks = task_count(
      threads, kCostOfReading * (call.count + call.entries) * call.features, call.entries);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(call.entries, task, tasks);
    std::fill_n(d_table + own.begin * call.features, own.size() * call.features, 0.0F);
    for (Index i = 0; i < call.count; ++i) {
      const Index entry = call.indices[i];
      if (entry < own.begin || entry >= own.end) continue;
      add_rows({d_rows + i * call.features, 0}, 1, call.features, d_table + entry * call.features);
    }
  });
}

}  // namespace systole::detail::kernels
