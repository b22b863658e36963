"""The agent `chat@MODEL`: a language model behind a server that has OpenAI's API for chat completions."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from tally_agents.core.config import Count, NotNegative, Positive
from tally_agents.core.schema import Model, Whole, validated
from tally_agents.errors import MAX_QUOTED_CHARACTERS, ServerError, TallyError, require_extra
from tally_agents.language.chat_messages import reply_in
from tally_agents.language.text_agent import OnReply

CHAT = "chat"
ADDRESS_VARIABLE = "OPENAI_BASE_URL"
KEY_VARIABLE = "OPENAI_API_KEY"
NO_KEY = "none"  # the library insists on a key, which a server of one's own usually ignores
SHORTEST_SECRET = 8  # characters. A shorter key is a placeholder, and to hide it would garble ordinary text.


class ChatSettings(Model):
    """The settings that may follow the model's name, as in `chat@MODEL,max_tokens=64,list_moves=true`."""

    list_moves: bool = False
    max_tokens: Count | None = None  # of a reply; by default the server decides
    temperature: NotNegative | None = None  # by default the server decides
    in_flight: Annotated[Whole, Field(ge=1, le=1024)] = 8  # the most requests that are open at once
    retries: Annotated[Whole, Field(ge=0, le=100)] = 5  # of each request, after a 429, a 5xx or a time-out
    timeout: Positive = 600  # seconds, for each attempt


class ChatModel:
    """Asks a served model. The key is read from the environment when it is needed, so it is never stored.

    Args:
        argument: What follows `chat@`: the model's name, and then any settings.
    """

    def __init__(self, argument: str) -> None:
        self.model, *assignments = argument.split(",")
        if not self.model.strip():
            raise TallyError(f"name the model that the server is to run, as in {CHAT}@MODEL")
        given = dict(assignment.partition("=")[::2] for assignment in assignments)
        self.settings = validated(ChatSettings, given, f"{CHAT}@{self.model}")
        require_extra("chat", f"{CHAT}@MODEL")
        if not _address().lower().startswith(("http://", "https://")):
            example = "such as http://localhost:8000/v1"
            raise TallyError(f"{CHAT}@MODEL needs the server's address in the variable {ADDRESS_VARIABLE}, {example}")
        # These settings change what the model writes, so a file of replies counts them as a part of its name.
        self.sampling = self.settings.model_dump(include={"max_tokens", "temperature"}, exclude_none=True)
        self.name: str | None = ",".join([self.model, *(f"{key}={value}" for key, value in self.sampling.items())])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_client"}

    @cached_property
    def _client(self) -> Any:
        import openai

        settings = self.settings
        return openai.OpenAI(
            base_url=_address(), api_key=_key() or NO_KEY, max_retries=settings.retries, timeout=settings.timeout
        )

    def ask(self, prompts: list[str], on_reply: OnReply) -> None:
        """Send the prompts, a few at a time. If one fails, no more are sent, but those in flight are still kept."""
        client = self._client
        has_failed = False

        def request(index: int) -> None:
            nonlocal has_failed
            if has_failed:
                return
            try:
                on_reply(index, self._reply(client, prompts[index]))
            except BaseException:
                has_failed = True
                raise

        pool = ThreadPoolExecutor(self.settings.in_flight)
        try:
            requests = [pool.submit(request, index) for index in range(len(prompts))]
            wait(requests)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, the partial result need not wait
        for finished in requests:
            finished.result()

    def _reply(self, client: Any, prompt: str) -> str | None:
        import openai

        messages = [{"role": "user", "content": prompt}]
        try:
            completion = client.chat.completions.create(model=self.model, messages=messages, **self.sampling)
            reply = reply_in([dict(choice.message) for choice in completion.choices[:1]])
            return reply and _without_key(reply)
        except openai.APITimeoutError:
            problem = f"gave no answer within {self.settings.timeout:g} seconds"
        except openai.APIConnectionError:
            problem = "cannot be reached"
        except openai.APIStatusError as error:
            detail = " ".join(_without_key(error.response.text).split())[:MAX_QUOTED_CHARACTERS]
            problem = f"answered {error.status_code}: {detail}"
        except (openai.OpenAIError, AttributeError, TypeError, ValueError):
            problem = "did not answer with a chat completion"
        # This is raised outside the `except`, since the library's exception holds the request, and so the key.
        raise ServerError(f"{CHAT}@{self.model}: the server at {ADDRESS_VARIABLE} {problem}")


def _address() -> str:
    return os.environ.get(ADDRESS_VARIABLE, "").strip()


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _without_key(text: str) -> str:
    """Hide the key in what a server has sent, since some repeat it when they refuse it."""
    return text.replace(_key(), "[key]") if len(_key()) >= SHORTEST_SECRET else text
