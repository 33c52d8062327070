"""Read the model_config.yaml beside a golden, for the command and for the job."""

from reviewbot.golden.case import CASE_KEYS, Case, case_of
from reviewbot.golden.recording import Recording
from reviewbot.lang.data.documents import parse_yaml, yaml_value


def read_case(path: str, text: str, golden: Recording) -> Case | None:
    """None for a file that is not Megatron-LM's, which need not parse. Raises `Unreadable`."""
    documents = parse_yaml(path, text) if any(key in text for key in CASE_KEYS) else []
    return case_of(yaml_value(documents[0]), path, golden) if documents else None
