"""The settings that a training run would get, each with the file and line that it came from.

`config.load_config` resolves a YAML file through its `defaults:` and interpolations, and
`family.descendants` finds the files that inherit from it. `shell_flags`, `python_flags` and
`matrix` read the settings that scripts and test matrices give. All speak in `setting.Setting`.
"""

YAML_SUFFIXES = (".yaml", ".yml")
SCRIPT_SUFFIXES = (".sh", ".bash", ".sbatch", ".slurm", ".sub", ".env")
