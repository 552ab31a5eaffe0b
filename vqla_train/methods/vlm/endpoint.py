"""A model behind an OpenAI-compatible `POST /v1/chat/completions`, as vLLM, llama.cpp and Ollama serve it."""

import ipaddress
import os
import time
from typing import TYPE_CHECKING, Any

import httpx
from PIL import Image

from vqla_data import limits
from vqla_data.errors import UsageError, VqlaError
from vqla_data.pages.html import image_uri

if TYPE_CHECKING:
    import numpy as np

# Neither is a setting: settings are saved with a run, and a run that is passed on must carry no key and no consent.
KEY_VARIABLE, CONSENT_VARIABLE = "OPENAI_API_KEY", "VQLA_SEND_FRAMES_TO"
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0  # seconds between attempts
_PATH = "/chat/completions"


def chat_url(endpoint: str) -> httpx.URL:
    """The address to post to, from the server's own, its `/v1`, or the whole. Raises `ValueError` for a bad one."""
    try:
        url = httpx.URL(endpoint)
    except httpx.InvalidURL as error:
        raise ValueError("the endpoint is not a URL") from error
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("give the endpoint as a URL, such as http://localhost:8000/v1")
    if url.userinfo or url.query or url.fragment:
        raise ValueError(f"the endpoint is saved with the run, so it may hold no password or query; set {KEY_VARIABLE}")
    return url.copy_with(path=(url.path.rstrip("/").removesuffix(_PATH) or "/v1") + _PATH)


def is_this_machine(host: str) -> bool:
    """By the name alone: one that is looked up may lead elsewhere at the next request."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_consent(url: httpx.URL) -> None:
    """Refuse another machine, unless the user has named it in the environment."""
    if not is_this_machine(url.host) and os.environ.get(CONSENT_VARIABLE, "").strip().lower() != url.host:
        raise UsageError(
            f"{url.host} is not this machine, and frames are patient data. To allow sending them there, set the "
            f"environment variable {CONSENT_VARIABLE}={url.host}."
        )


def _content(response: httpx.Response) -> str:
    content = response.json()["choices"][0]["message"]["content"] or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    return text[: limits.REPLY_CHARACTERS].encode(errors="replace").decode()


class Endpoint:
    """Asks a server. Making one connects to nothing, and refuses another machine unless the user has named it."""

    def __init__(self, endpoint: str, model: str, max_tokens: int, timeout: float, retries: int) -> None:
        self.url, self.retries = chat_url(endpoint), retries
        require_consent(self.url)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self._fields: dict[str, Any] = {"model": model, "temperature": 0, "max_tokens": max_tokens}
        # A proxy from the environment, or a redirect, would carry the frames to a machine that nobody named.
        self._client = httpx.Client(
            timeout=timeout, trust_env=not is_this_machine(self.url.host), follow_redirects=False
        )

    def identity(self) -> str:
        """All that decides a reply, beside the picture and the prompt."""
        return repr((str(self.url), self._fields))

    def reply(self, pixels: "np.ndarray", prompt: str) -> str:
        """The model's reply about a picture of height × width × RGB bytes. Threads may call this at once."""
        picture = {"type": "image_url", "image_url": {"url": image_uri(Image.fromarray(pixels), "png")}}
        body = self._fields | {"messages": [{"role": "user", "content": [picture, {"type": "text", "text": prompt}]}]}
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        for attempt in range(self.retries + 1):
            pause = FIRST_PAUSE * 2**attempt
            try:
                response = self._client.post(self.url, json=body, headers=headers)
            except httpx.RequestError as error:
                problem = "timed out" if isinstance(error, httpx.TimeoutException) else "cannot be reached"
            else:
                if response.is_success:
                    return self._read(response)
                problem = f"answered {response.status_code} ({self._excerpt(response)})"
                if response.status_code not in (408, 429) and not response.is_server_error:
                    raise VqlaError(f"{self.url} {problem}. Check the endpoint, the model's name and {KEY_VARIABLE}.")
                if (wait := response.headers.get("retry-after", "")).isdecimal():
                    pause = float(wait)
            if attempt < self.retries:
                time.sleep(min(pause, LONGEST_PAUSE))
        raise VqlaError(
            f"{self.url} {problem}, in {self.retries + 1} attempts. The replies so far are kept: check the server, "
            "and run the same command again."
        )

    def _read(self, response: httpx.Response) -> str:
        try:
            return _content(response)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise VqlaError(f"{self.url} sent no chat completion, but: {self._excerpt(response)}") from error

    def _excerpt(self, response: httpx.Response) -> str:
        """Servers quote a wrong key back."""
        text = response.text.replace(self._key, "[key]") if self._key else response.text
        return " ".join(text[:200].split())
