"""`torch.version`: the GPU toolkits that the build has, which is none."""

cuda = hip = None
