"""Everything that a user can set. docs/configuration.md is the manual for it."""

from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from verimill.schemas.base import Model
from verimill.schemas.samples import StyleName
from verimill.schemas.seeds import SeedOptions

Role = Literal["router", "evolver", "judge", "solver1", "solver2", "solver3", "refuter", "reader", "decider"]
ROLES: tuple[Role, ...] = get_args(Role)

EMBEDDED = "embedded"


class Endpoint(Model):
    """A model and where to reach it."""

    model: str = Field(min_length=1, description="The server's name for it, or embedded[:HUB_ID]")
    revision: str = Field("", description="Change this when other weights are served under the same name")
    base_url: str = Field("https://api.openai.com/v1", description="An OpenAI-compatible API")
    api_key_env: str = Field("OPENAI_API_KEY", description="The environment variable that holds the key")
    concurrency: int = Field(32, ge=1, le=4096, description="Requests in flight, across all workers")
    max_tokens: int = Field(8192, ge=1, description="Limit on one reply, thinking included")
    timeout: float = Field(600, gt=0, description="Seconds to wait for one reply")
    patience: float = Field(300, ge=0, description="Seconds of outage to sit out before the run stops")
    extra_body: dict[str, Any] = Field({}, description="Added to each request; null removes a field")

    @field_validator("base_url")
    @classmethod
    def _plain_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must be an http(s) URL, such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("must hold no credentials or query; put the key in the api_key_env variable")
        return url.rstrip("/")

    @property
    def embedded(self) -> bool:
        return self.model.partition(":")[0] == EMBEDDED

    @property
    def slots(self) -> int:
        return 1 if self.embedded else self.concurrency

    @property
    def address(self) -> tuple[str, ...]:
        """Roles with one address share a connection pool and a limiter."""
        return (self.model,) if self.embedded else (self.base_url, self.api_key_env)

    @property
    def identity(self) -> dict[str, Any]:
        """What shapes the replies, as opposed to how they travel."""
        return self.model_dump(include={"model", "revision", "extra_body"})


class EvolveSettings(Model):
    candidates: int = Field(3, ge=1, le=16, description="Questions written for each seed, in one call")
    keep: int = Field(2, ge=1, le=16, description="How many of them go on to the question gate")
    rewrites: int = Field(1, ge=0, le=5, description="Rewrites of a question that fails the gate")
    operators: str | None = Field(None, description="A folder of your own routes, skills and contracts")
    weights: dict[str, float] = Field({}, description="The mix, as in {skill.extremum: 2, contract.choice: 0}")
    guessable_share: float = Field(0.2, ge=0, le=1, description="Cap on choice and yes/no rows in RL")
    per_image: int = Field(12, ge=1, description="Cap on the questions asked about one image")
    reverse: bool = Field(False, description="Also cover a fact in each accepted sample's image, and ask for it")
    canaries: float = Field(0, ge=0, le=1, description="Share of answered seeds verified blind, for precision")


class VerifySettings(Model):
    third_solver: Literal["on_disagreement", "always"] = Field("on_disagreement", description="When it runs")
    tool_rounds: int = Field(1, ge=0, le=5, description="Times that the refuter may ask for a closer look")
    revisions: int = Field(1, ge=0, le=3, description="Times that the decider may reopen an answer")
    ocr: Literal["rapidocr", "tesseract"] = Field("rapidocr", description="The OCR engine")
    same_model_in_rl: bool = Field(False, description="Let rows that rest on one model's eyes into RL")
    channels: list[str] = Field([], description="Further refutation channels, each as package.module:function")


class Settings(Model):
    teacher: Endpoint
    roles: dict[Role, dict[str, Any]] = Field({}, description="For a role, what differs from `teacher`")
    style: StyleName | None = Field(None, description="Default: composed for the embedded teacher, else authored")
    seeds: SeedOptions = SeedOptions()
    evolve: EvolveSettings = EvolveSettings()
    verify: VerifySettings = VerifySettings()
    exclude: list[str] = Field([], description="Evaluation sets whose images and questions are dropped")
    validation_share: float = Field(0.05, ge=0, le=1, description="Share of images held out")
    limit: int | None = Field(None, ge=1, description="Use only the first N seeds")
    rounds: int = Field(1, ge=1, le=20, description="Accepted samples become the next round's seeds")
    target: int | None = Field(None, ge=1, description="Stop at N RL rows")
    batch: bool = Field(False, description="Write requests to batch files instead of sending them")

    @model_validator(mode="after")
    def _roles_are_endpoints(self) -> "Settings":
        self.endpoints()
        return self

    def endpoints(self) -> dict[str, Endpoint]:
        shared = self.teacher.model_dump()
        return {role: Endpoint.model_validate(shared | self.roles.get(role, {})) for role in ROLES}

    @property
    def style_name(self) -> StyleName:
        return self.style or ("composed" if self.endpoints()["evolver"].embedded else "authored")

    def pinned(self) -> dict[str, Any]:
        """The settings that change rows, as dotted names. The others may differ from one rerun to the next."""
        sections = self.model_dump(mode="json", include={"evolve", "verify"})
        sections |= {f"roles.{role}": endpoint.identity for role, endpoint in self.endpoints().items()}
        flat = {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}
        return flat | {
            "style": self.style_name,
            "exclude": self.exclude,
            "validation_share": self.validation_share,
        }
