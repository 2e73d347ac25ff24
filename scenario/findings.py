"""What the Python API reports and raises."""

from scenario.core.findings import Finding, Refusal, WrongCall

__all__ = ["Finding", "Refusal", "WrongCall"]
