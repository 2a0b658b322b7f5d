"""The names under which the package exports records of _fields.py that are called otherwise."""

from kernwright._fields import InputProblem, KernelPair, ReportedFinding, ReportedTimeline

Finding = ReportedFinding
KernelChange = KernelPair
Problem = InputProblem
Timeline = ReportedTimeline
