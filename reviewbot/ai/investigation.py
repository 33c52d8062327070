"""One part of a change: the model proposes, code checks and runs, and a second model challenges."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from reviewbot.ai import Known
from reviewbot.ai.briefing import brief, guidelines, means, second_reading
from reviewbot.ai.challenges import code_for, mended, require_stands
from reviewbot.ai.conversation import Budget, converse
from reviewbot.ai.failures import Dropped, NoAnswer
from reviewbot.ai.lab import Lab, experiment_of
from reviewbot.ai.parts import Part
from reviewbot.ai.patches import checked_edits
from reviewbot.ai.prompting import quoted, system_prompt
from reviewbot.ai.proof import proven, sentence, with_trial
from reviewbot.ai.proposals import Challenge, Investigation, Proposal
from reviewbot.ai.session import Session
from reviewbot.ai.tools import Read, Tools
from reviewbot.ai.trees import Trees
from reviewbot.errors import Damaged, Unreadable, is_debugging
from reviewbot.model import Action, Experiment
from reviewbot.prose import code, listing
from reviewbot.rule import Context, Fault
from reviewbot.runs.results import Trial

_SHARE_TO_INVESTIGATE = 0.7  # of a part's tokens; challenges get the rest
_SECOND_CHALLENGES = 3  # that must be affordable, or a second reading would be wasted
READ_ONCE_CHARACTERS = 2500  # of diff, which one reading takes in whole
_Where = tuple[str | None, str]  # the path and the symbol of a fault


@dataclass
class PartReview:
    context: Context
    session: Session  # with this part's tokens
    trees: Trees
    part: Part
    known: Known
    lab: Lab | None

    def faults(self) -> Iterator[Fault]:
        """Raises `NoAnswer`."""
        context, said = self.context, set[_Where]()
        with self._contained():
            self._rules = guidelines(context, self.trees, self.part)
            self._told = brief(context, self.trees, self.part, self.known)
            first, reads = self._reading()
        yield from self._survivors(first, reads, said)
        if self.session.settings.read_twice and self.part.size > READ_ONCE_CHARACTERS:
            try:
                with self._contained():
                    second, reads = self._reading(second_reading(first), keep=_SECOND_CHALLENGES)
            except NoAnswer as error:
                paths = listing(list(map(code, self.part.diffs)))
                context.skip(None, f"{error}, so it read {paths} only once")
            else:
                yield from self._survivors(second, reads, said)

    def _survivors(
        self, proposals: list[Proposal], reads: Sequence[Read], said: set[_Where]
    ) -> Iterator[Fault]:
        session = self.session
        session.tally.proposed += len(proposals)
        # Of two on one line the first is kept, which should be one that a test can bear out.
        proposals.sort(key=lambda each: not (each.run or each.test))
        for index, proposal in enumerate(proposals):
            waiting = len(proposals) - index - 1
            # A challenger is shown the code that was read, so it can do without tools.
            budget = Budget(session.tokens_left // (waiting + 1), waiting, must_look=False)
            about = sentence(proposal.summary), sentence(proposal.location.path)
            try:
                with self._contained():
                    fault = self._checked(proposal, reads, budget, said)
            except Dropped as cause:
                session.tally.drop(cause, *about, proposal.location.line)
            except NoAnswer as error:
                self._admit(proposal, "unchecked", error)
                cannot = Dropped("not checked", str(error))
                session.tally.drop(cannot, *about, proposal.location.line)
            else:
                said.add((fault.path, fault.symbol))
                yield fault

    def _admit(self, proposal: Proposal, how: str, cause: NoAnswer) -> None:
        """By its place alone, since its words may be false."""
        place = code(f"{proposal.location.path}:{proposal.location.line}", limit=200)
        self.context.skip(None, f"a finding proposed at {place} was dropped {how}, as {cause}")

    @contextmanager
    def _contained(self) -> Iterator[None]:
        """An error becomes `NoAnswer`, so that it costs no other proposal or part its findings."""
        try:
            yield
        except (Dropped, NoAnswer, Damaged):
            raise
        except Unreadable as error:
            raise NoAnswer(f"it stopped at {error}") from None
        except Exception as error:
            if is_debugging():
                raise
            self.context.fail(None, f"it crashed with {error!r}")
            raise NoAnswer("it crashed") from None

    def _reading(self, *more: str, keep: int = 0) -> tuple[list[Proposal], list[Read]]:
        """It leaves the tokens for `keep` challenges."""
        runs = self.lab.runs_left if self.lab else 0
        tools = Tools(self.context, self.trees, self.lab if runs else None)
        answer = converse(
            self.session,
            system_prompt(["investigate", *["reproduce"] * bool(runs)], self._rules),
            "\n\n".join([means(self.context, self.trees, self.part, runs), *more]),
            Investigation,
            tools=tools,
            budget=Budget(int(self.session.tokens_left * _SHARE_TO_INVESTIGATE), keep),
            shared=self._told,
        )
        return answer.findings, tools.reads

    def _checked(
        self,
        proposal: Proposal,
        reads: Sequence[Read],
        budget: Budget,
        said: set[_Where],
    ) -> Fault:
        """Raises `Dropped`."""
        context, trees, found = self.context, self.trees, self.known.findings
        fault = proven(context, trees, proposal, found)
        if (fault.path, fault.symbol) in said:
            raise Dropped("repeat")
        if context.is_excluded(fault.path):
            raise Dropped("excluded path")
        fix, experiment = self._fix_and_test(proposal)
        trial = self.lab.run(experiment) if self.lab and experiment else None
        is_reproduced = bool(trial and trial.outcome == "reproduced")
        if trial and trial.outcome == "passed":
            raise Dropped("test passed", "Its own test passes at the head.")
        if proposal.is_only_suspected and not is_reproduced:
            raise Dropped("only suspected", " ".join(trial.account) if trial else "")

        asked = self._case(proposal, reads, experiment, trial)
        system, tools = system_prompt(["challenge"], self._rules), Tools(context, trees, None)
        try:
            answer = converse(
                self.session,
                system,
                asked,
                Challenge,
                tools=tools,
                budget=budget,
                shared=self._told,
            )
        except NoAnswer as error:
            self._admit(proposal, "unchallenged", error)
            raise Dropped("not challenged", str(error)) from None
        require_stands(answer, is_reproduced=is_reproduced)
        try:
            fault = proven(context, trees, mended(proposal, answer), found)
        except Dropped:  # the challenger's slip in a citation does not make the finding false
            fault = proven(context, trees, mended(proposal, answer, only_words=True), found)
        return with_trial(context, replace(fault, actions=[fix]), experiment, trial)

    def _fix_and_test(self, proposal: Proposal) -> tuple[Action, Experiment | None]:
        place = proposal.location.path, proposal.location.line
        experiment = self.lab.numbered(proposal.run) if self.lab and proposal.run else None
        try:
            if experiment:  # a run shows nothing of another line
                home = self.trees.locate(place[0], "head").path
                experiment = experiment.model_copy(update={"path": home, "line": place[1]})
            elif test := proposal.test:
                experiment = experiment_of(self.context, self.trees, test, proposal.edits, place)
            edits = (
                experiment.edits
                if experiment
                else checked_edits(self.context, self.trees, proposal.edits)
            )
        except (Unreadable, ValueError) as error:
            raise Dropped("bad patch", str(error)) from None
        is_whole = bool(edits) and proposal.edits_are_whole_fix
        text = sentence(proposal.fix) or "Mend it."
        return Action(text=text, edits=edits, whole=is_whole), experiment

    def _case(
        self,
        proposal: Proposal,
        reads: Sequence[Read],
        experiment: Experiment | None,
        trial: Trial | None,
    ) -> str:
        where = proposal.location
        hidden = {"is_only_suspected", "run", "test", *["edits"] * bool(experiment)}
        sections = {
            "The proposed finding": quoted(
                "finding", proposal.model_dump_json(indent=1, exclude=hidden)
            ),
            "The code that it cites, and that its author read": code_for(
                self.trees, proposal, reads
            ),
        }
        if experiment:
            patch = experiment.model_dump_json(indent=1, include={"edits"})
            ran = " ".join(trial.account) if trial else "It was not run."
            # Apart, or the test could end in an account of its own.
            sections["Its test and its patch"] = quoted("test", f"{experiment.test}\n{patch}")
            sections["What the program saw them do"] = quoted("run", ran)
        elif self.lab and (passed := self.lab.passed_at(where.path, where.line)):
            title = "A test that its author ran for this line and left out. It passes at the head"
            sections[title] = quoted("test", passed.test)
        return "\n\n".join(f"# {title}\n\n{text}" for title, text in sections.items())
