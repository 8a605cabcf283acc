"""Export to ONNX. Importing this package registers the estimators with skl2onnx."""

try:
    import onnxruntime  # type: ignore[import-untyped, unused-ignore]  # noqa: F401
    import skl2onnx  # noqa: F401
except ImportError as error:
    raise ImportError(
        "sk_bpnet.export needs skl2onnx and onnxruntime, which come with the extra sk-bpnet[onnx] "
        f"in versions that work together. Importing them failed: {error}"
    ) from error

from ._convert import to_onnx
from ._operators import register

__all__ = ["to_onnx"]

register()
