"""The settings that a training run would get, each with the file and line that it came from.

| Question | Ask |
|---|---|
| What does this YAML file resolve to? | `config.load_config` |
| Which files inherit from it? | `family.descendants` |
| Which config does this entry point load, and is it strict? | `entry.loading_of` |
| What does a command line make of that config, and what is refused? | `launch.configure` |
| Which keys does this dataclass, TypedDict or pydantic class take? | `schema.schema_of` |

`defaults:` is either a list of paths, as NeMo-RL has it, or Hydra's defaults list.
"""

YAML_SUFFIXES = (".yaml", ".yml")
SCRIPT_SUFFIXES = (".sh", ".bash", ".sbatch", ".slurm", ".sub", ".env")
