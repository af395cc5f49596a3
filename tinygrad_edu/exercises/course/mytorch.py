"""Your own framework. It has no code of its own: every name below is defined in one of your files.

    import mytorch as torch
    from mytorch import nn, optim
    from mytorch.nn import functional as F

The names are tinygrad_edu's and PyTorch's, so a model written for one of the three runs on the others.

For a file that you have not started, the course's version stands in. If you have started one and are stuck,
put its number in STUCK_ON, as in ["2e"], or a whole week, as in [2], and go on. Grading does this by itself.
Grading also uses its own copy of the list below, so import any extra function of yours from its file.
In a notebook, run the imports again after you have changed a file.
"""

import sys
from pathlib import Path

from tinygrad_edu.exercises.framework import Framework

STUCK_ON: list[str | int] = []

PARTS = {
    "week02a_broadcasting": "unbroadcast multiply_backward",
    "week02b_matmul": "matmul_backward",
    "week02c_indexing": "lookup_backward",
    "week02d_tensor": "Tensor record no_grad is_grad_enabled tensor zeros ones zeros_like rand randn arange "
    "randperm manual_seed",
    "week02e_arithmetic": "add sub mul div pow exp log tanh sigmoid relu matmul",
    "week02f_shapes": "sum mean amax reshape transpose getitem stack",
    "week03a_cross_entropy": "softmax cross_entropy cross_entropy_gradient",
    "week03b_module": "nn.Parameter nn.Module nn.Sequential nn.ReLU nn.Tanh nn.Flatten",
    "week03c_linear": "nn.Linear",
    "week03d_losses": "nn.functional.softmax nn.functional.log_softmax nn.functional.cross_entropy "
    "nn.functional.mse_loss nn.functional.binary_cross_entropy_with_logits",
    "week04a_sgd": "optim.SGD",
    "week04b_momentum": "optim.Momentum",
    "week04c_adam": "optim.Adam",
    "week04d_dropout": "nn.Dropout",
    "week04e_training_loop": "train_epoch accuracy",
    "week04f_digits": "fit",
    "week05b_conv_layer": "patches nn.Conv2d nn.functional.conv2d",
    "week05c_pooling": "nn.MaxPool2d nn.AvgPool2d",
    "week05d_batch_norm": "nn.BatchNorm2d",
    "week06a_embedding": "nn.Embedding",
    "week06b_rnn_cell": "nn.RNNCell unroll",
    "week06c_lstm": "nn.LSTMCell clip_grad_norm_",
    "week07a_attention": "nn.functional.scaled_dot_product_attention",
    "week07b_layer_norm": "nn.LayerNorm",
}

if __name__ == "mytorch":
    Framework(PARTS, Path(__file__).resolve().parent, STUCK_ON).install(sys.modules[__name__])
