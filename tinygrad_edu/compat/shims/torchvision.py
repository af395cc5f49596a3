"""What `import torchvision` finds in a worker process. It switches the aliases on there too."""

from tinygrad_edu.compat.aliases import replace_shim

replace_shim(__name__)
