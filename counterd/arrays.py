from typing import Any

from numpy.typing import NDArray

# OpenCV's annotations lose the element type at every call, so it is stated in comments where it matters.
Array = NDArray[Any]
