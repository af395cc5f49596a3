def named_tensors(self, prefix=""):
    found = []
    for name, value in self.__dict__.items():
        if isinstance(value, Module):
            found += value.named_tensors(f"{prefix}{name}.")
        elif isinstance(value, Tensor):
            found.append((prefix + name, value))
    return found


def load_state_dict(self, state):
    own = dict(self.named_tensors())
    for name, value in state.items():
        own[name].data[...] = value.data


Module.named_tensors, Module.load_state_dict = named_tensors, load_state_dict
Flatten.forward = lambda self, x: x.reshape((x.shape[0], x.data[0].size))
