import importlib
import os

import torch
import worker

torch.set_flush_denormal(True)
torch.set_num_threads(1 if worker.wants("single") else len(os.sched_getaffinity(0)))
torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = not worker.wants("cold")

MODULES = {
    "recurrent": ("lstm", "custom_rnn", "lstm_sample"),
    "transformer": ("gpt_small", "gpt2_decode"),
    "llama": ("lora",),
    "convolutional": ("resnet", "depthwise"),
    "plain": ("vgg19", "lifted", "product", "sort"),
    "linear_algebra": ("matmul_f64", "gp_gradient", "eigh", "svd"),
}
module = next(name for name, tasks in MODULES.items() if worker.task() in tasks)
getattr(importlib.import_module(f"with_torch.{module}"), worker.task())()
