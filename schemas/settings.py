"""Everything that a user can set. docs/configuration.md is the manual for it."""

from collections.abc import Mapping
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from verimill.schemas.base import Model
from verimill.schemas.samples import StyleName
from verimill.schemas.seeds import SeedOptions

Role = Literal["router", "evolver", "judge", "solver1", "solver2", "solver3", "refuter", "reader", "decider"]
ROLES: tuple[Role, ...] = get_args(Role)

EMBEDDED = "embedded"
VLLM = "vllm:"

_LONGEST_REPLY = 500_000


class Price(Model):
    input: float = Field(ge=0, description="US dollars for a million prompt tokens")
    output: float = Field(ge=0, description="The same for reply tokens, thinking included")
    cached_input: float | None = Field(None, ge=0, description="The same for cached prompt tokens. Default: as input")


class Endpoint(Model):
    """A model and where to reach it."""

    model: str = Field(min_length=1, description="The server's name for it, embedded[:HUB_ID] or vllm:HUB_ID")
    revision: str = Field("", description="Change this when other weights are served under the same name")
    base_url: str = Field("https://api.openai.com/v1", description="An OpenAI-compatible API")
    replicas: list[str] = Field([], description="Further URLs that serve the same model, with the same key")
    api_key_env: str = Field("OPENAI_API_KEY", description="The environment variable that holds the key")
    concurrency: int = Field(32, ge=1, le=4096, description="Requests in flight, across all workers and replicas")
    requests_per_minute: int | None = Field(None, ge=1, description="Calls are spaced evenly to stay within this")
    tokens_per_minute: int | None = Field(None, ge=1, description="The same, for prompt and reply tokens")
    max_tokens: int = Field(8192, ge=1, description="Limit on one reply, thinking included")
    timeout: float = Field(600, gt=0, description="Seconds to wait for one reply")
    patience: float = Field(1800, ge=0, description="Seconds of outage to sit out before the run stops")
    extra_body: dict[str, Any] = Field({}, description="Added to each request; null removes a field")
    price: Price | None = Field(None, description="Default: the provider's list price, if genai-prices knows it")
    batch_requests: int = Field(50_000, ge=1, description="Limit on the requests in one batch file")
    batch_megabytes: float = Field(200, gt=0, description="Limit on the size of one batch file")

    @field_validator("max_tokens")
    @classmethod
    def _one_reply(cls, tokens: int) -> int:
        if tokens > _LONGEST_REPLY:
            raise ValueError("this limits one reply; the cap on a whole run is caps.tokens")
        return tokens

    @field_validator("replicas")
    @classmethod
    def _all_plain_http(cls, urls: list[str]) -> list[str]:
        return [cls._plain_http(url) for url in urls]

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
    def on_vllm(self) -> bool:
        """The run starts its own vLLM servers for it."""
        return self.model.startswith(VLLM)

    @property
    def described(self) -> str:
        return self.model if self.embedded or self.on_vllm else f"{self.model} at {self.base_url}"

    @property
    def urls(self) -> list[str]:
        return list(dict.fromkeys([self.base_url, *self.replicas]))

    @property
    def reply_limit(self) -> int:
        return int(self.extra_body.get("max_completion_tokens") or self.extra_body.get("max_tokens") or self.max_tokens)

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


def still_valid(endpoint: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """An endpoint's settings, less what the changes make wrong: another server's replicas, another model's price."""
    ties = {"replicas": "base_url", "price": "model"}
    lapsed = {tied for tied, name in ties.items() if name in changes and changes[name] != endpoint.get(name)}
    return {name: value for name, value in endpoint.items() if name not in lapsed}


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


class Caps(Model):
    """They count all that a run's folder has ever spent."""

    cost: float | None = Field(None, ge=0, allow_inf_nan=False, description="US dollars (--max-cost)")
    tokens: int | None = Field(None, ge=0, description="Prompt and reply tokens (--max-tokens)")
    calls: int | None = Field(None, ge=0, description="Calls to models (--max-calls)")


class VllmSettings(Model):
    gpus: int = Field(1, ge=0, description="GPUs for each replica; 0 starts one replica of vLLM's CPU build")
    replicas: int | None = Field(None, ge=1, description="Of each model. Default: as many as the free GPUs hold")
    program: str = Field("vllm", description="vLLM's command on the nodes; it needs an environment of its own")
    arguments: list[str] = Field([], description="Added to `vllm serve`, as in [--max-model-len=16384]")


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
    submit: bool = Field(False, description="Send the batch files to the endpoint's Batch API, and wait for them")
    caps: Caps = Field(Caps(), description="Limits on spending")
    ray_address: str | None = Field(
        None, description="HOST:PORT or auto: this machine's Ray cluster. Default: RAY_ADDRESS"
    )
    vllm: VllmSettings = Field(VllmSettings(), description="For models named vllm:HUB_ID")

    @model_validator(mode="after")
    def _roles_are_endpoints(self) -> "Settings":
        self.endpoints()
        self.batch |= self.submit
        return self

    def endpoints(self) -> dict[str, Endpoint]:
        shared = self.teacher.model_dump()
        own = {role: self.roles.get(role, {}) for role in ROLES}
        return {role: Endpoint.model_validate(still_valid(shared, own[role]) | own[role]) for role in ROLES}

    @property
    def style_name(self) -> StyleName:
        return self.style or ("composed" if self.endpoints()["evolver"].embedded else "authored")

    def stored(self) -> dict[str, Any]:
        """What a backfill starts from: all but the settings that belong to one command."""
        passing = {"limit", "target", "batch", "submit", "ray_address"}
        return self.model_dump(mode="json", exclude=passing, exclude_defaults=True)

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
