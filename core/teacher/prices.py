"""What calls cost: at the config's price, else at the provider's list price as genai-prices knows it."""

from verimill.schemas.calls import Usage
from verimill.schemas.settings import Endpoint


def cost_of(usage: Usage, endpoint: Endpoint, *, batch: bool = False) -> float | None:
    """In US dollars, or None if no price is known."""
    cached = min(usage.cached_tokens, usage.prompt_tokens)
    if price := endpoint.price:
        cached_rate = price.input if price.cached_input is None else price.cached_input
        prompt = (usage.prompt_tokens - cached) * price.input + cached * cached_rate
        return (prompt + usage.completion_tokens * price.output) / 1e6
    if endpoint.embedded or endpoint.on_vllm:
        return 0.0
    if not endpoint.base_url.startswith("https:"):  # no provider's, so spare the import
        return None

    import genai_prices

    # Long prompts have dearer tiers, which the sum of many short ones must not reach.
    calls = max(1, usage.calls)
    prompt, cached, completion = (round(n / calls) for n in (usage.prompt_tokens, cached, usage.completion_tokens))
    try:
        each = genai_prices.calc_price(
            genai_prices.Usage(input_tokens=prompt, cache_read_tokens=cached, output_tokens=completion),
            endpoint.model,
            provider_api_url=endpoint.base_url,
            price_context={"processing": "batch"} if batch else None,
        )
    except LookupError:
        return None
    return float(each.total_price) * calls


def priced(usage: Usage, endpoint: Endpoint, *, batch: bool = False) -> Usage:
    """With its cost filled in, where that can be known. A server that reports no tokens leaves it unknown."""
    cost = cost_of(usage, endpoint, batch=batch) if usage.tokens else None
    return usage if cost is None else usage.model_copy(update={"cost": cost, "priced_calls": usage.calls})
