"""The fifteen numbered files of release 0.1. Each grew into an exercise of the course, whose checks grade it."""

from __future__ import annotations

from typing import NamedTuple


class Released(NamedTuple):
    """An exercise as it was handed out then."""

    name: str
    blank: int  # the CRC-32 of the unsolved file's lines
    off_limits: str = ""  # for those that used the library's tensors, where a student now uses their own


RELEASED = {
    "week01a_numerical_gradient": Released("01_numerical_gradient", 0xFC77EF54),
    "week01b_scalar_engine": Released("02_scalar_engine", 0x9B1AB7E),
    "week01c_backward_order": Released("03_backward_order", 0x3E0BFFD6),
    "week02a_broadcasting": Released("04_broadcasting", 0x8E3BAAE0),
    "week02b_matmul": Released("05_matmul", 0x5D4DCF40),
    "week02c_indexing": Released("06_indexing", 0x8AFF3CA),
    "week03a_cross_entropy": Released("07_cross_entropy", 0xC8AA2122),
    "week03c_linear": Released("08_linear", 0xFB83CA15, "nn.Linear nn.functional.linear"),
    "week05a_convolution": Released("09_conv2d", 0xACE7D3ED),
    "week06b_rnn_cell": Released("10_rnn_cell", 0x59985614, "nn.RNNCell nn.RNN"),
    "week04a_sgd": Released("11_sgd", 0x699CDE47, "optim.SGD"),
    "week04b_momentum": Released("12_momentum", 0x14EB6CF5, "optim.SGD optim.Momentum"),
    "week04c_adam": Released("13_adam", 0x6EB91501, "optim.Adam optim.AdamW"),
    "week04e_training_loop": Released("14_training_loop", 0xF24C5FE, "training.fit"),
    "week12a_dqn_target": Released("15_dqn_target", 0x91776998),
}
