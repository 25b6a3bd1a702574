// From XLA's buffers to the LSTM kernels. lstm.hpp gives the arguments and results of each.
#pragma once

#include "cpu/kernels/ffi.hpp"

namespace systole::detail::kernels {

void run_lstm(FfiCall& call);
void run_lstm_saving(FfiCall& call);
void run_lstm_gradient(FfiCall& call);

void run_lookup_lstm(FfiCall& call);
void run_lookup_lstm_saving(FfiCall& call);
void run_lookup_lstm_gradient(FfiCall& call);

}  // namespace systole::detail::kernels
