"""A config's [models.NAME] table."""

from typing import Annotated, Any

from pydantic import Field

from sayso.core.settings import Settings, one_of

PROVIDERS = ("transformers",)
DTYPES = ("auto", "float32", "bfloat16", "float16")


class ModelSettings(Settings):
    provider: Annotated[str, one_of(PROVIDERS, "provider")]
    name: str = Field(min_length=1)
    revision: str | None = None
    temperature: float = Field(0.7, ge=0, le=10)
    top_p: float = Field(1.0, gt=0, le=1)
    max_tokens: int = Field(1024, ge=1, le=1_000_000)
    guided: bool = False
    concurrency: int = Field(16, ge=1, le=4096)
    """The most requests in flight; for a local model, the size of a batch."""
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    dtype: Annotated[str, one_of(DTYPES, "dtype")] = "auto"

    def identity(self) -> dict[str, Any]:
        """The settings that may not change while a run is resumed."""
        return self.model_dump(exclude={"concurrency", "device", "revision"})
