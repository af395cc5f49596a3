def check_backward_pass(loss, seed, visited):
    pass
