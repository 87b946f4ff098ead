"""Generation of a search's programs by a language model, with concurrent requests."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from ...candidates.replies import parse_reply
from ...config.searches import EvolveOptions
from ...errors import RejectedRequestError
from ...llm import Model, RefusedReplyError, Request
from ..search.candidate import Candidate, GeneratedProgram
from .prompts import OPERATORS, Prompts

_SHUTDOWN_TIMEOUT_S = 30.0


class ProgramGenerator:
    def __init__(
        self,
        model: Model,
        prompts: Prompts,
        options: EvolveOptions,
        search_key: str,
        log_message: Callable[[str], None],
    ) -> None:
        self._model, self._prompts, self._options = model, prompts, options
        self._search_key, self._log_message = search_key, log_message
        self._executor = ThreadPoolExecutor(options.requests, thread_name_prefix="harness-ask")
        self._futures: list[Future[GeneratedProgram]] = []

    def close(self) -> None:
        """Shut down the executor.

        Requests in flight are already billed, so wait until their replies are stored, except after Ctrl-C.
        """
        self._executor.shutdown(wait=False, cancel_futures=True)
        timeout_s = 0 if isinstance(sys.exception(), KeyboardInterrupt) else _SHUTDOWN_TIMEOUT_S
        wait([future for future in self._futures if not future.done()], timeout_s)

    def submit_request(self, number: int, parents: Sequence[Candidate]) -> Future[GeneratedProgram]:
        self._futures.append(self._executor.submit(self._generate_program, number, parents))
        return self._futures[-1]

    def _generate_program(self, number: int, parents: Sequence[Candidate]) -> GeneratedProgram:
        """Request candidate `number`. After a refusal, repeat the request without the last of `parents`."""
        prompt, options = self._prompts.render_prompt(number, parents), self._options
        request = Request([{"role": "user", "content": prompt}], None, options.temperature, options.reply_tokens)
        try:
            # The model's cap counts replies in order of arrival, so the last candidate would depend on timing.
            reply = self._model.request_reply(request, ["evolve", self._search_key, number], capped=False)
        except RejectedRequestError as error:  # a parent's text can make a prompt too long, or trigger a content filter
            charged_tokens = error.tokens if isinstance(error, RefusedReplyError) else 0
            if parents:
                # Raising would stop every resumed search at this same prompt.
                self._log_message(f"Candidate {number}: {error} Retrying with one parent fewer.")
                program = self._generate_program(number, parents[:-1])
                flags = list(dict.fromkeys([*program.flags, "parent_dropped"]))
                return replace(program, tokens=program.tokens + charged_tokens, flags=flags)
            if not isinstance(error, RefusedReplyError):
                raise
            # A refusal depends on the sampled output, so another candidate with this prompt can succeed.
            self._log_message(f"Candidate {number}: {error}")
            return GeneratedProgram(
                OPERATORS[0], prompt=prompt, reply=str(error), tokens=charged_tokens, flags=["refused"]
            )
        parsed_reply = parse_reply(reply.text, self._prompts.function_names)
        return GeneratedProgram(
            operator=OPERATORS[len(parents)],
            parents=[parent.number for parent in parents],
            prompt=prompt,
            reply=reply.text,
            tokens=reply.tokens,
            description=parsed_reply.description,
            justification=parsed_reply.justification,
            source=parsed_reply.source,
            space=parsed_reply.space,
            flags=["cut_off"] if reply.cut_off else [],
            model=reply.model,
        )
