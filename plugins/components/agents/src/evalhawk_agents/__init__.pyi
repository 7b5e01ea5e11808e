from ._expected import ToolCalls as ToolCalls
from ._rules import CallBudget as CallBudget
from ._rules import NoFailedCalls as NoFailedCalls
from ._rules import NoForbiddenTools as NoForbiddenTools
from ._rules import NoLoops as NoLoops
from ._rules import RequiredTools as RequiredTools
from ._schemas import ValidArguments as ValidArguments
