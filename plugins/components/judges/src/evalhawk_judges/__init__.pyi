from ._llm import LLMJudge as LLMJudge
from ._pairwise import Pairwise as Pairwise
from ._rubric import Rubric as Rubric
