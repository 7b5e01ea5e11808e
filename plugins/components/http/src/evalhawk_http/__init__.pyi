from ._address import Address as Address
from ._client import Client as Client
from ._credentials import Service as Service
from ._failure import Failure as Failure
from ._prices import Prices as Prices
from ._prompts import data_url as data_url
from ._prompts import plain_text as plain_text
from ._response import Response as Response
