import httpx

from .answers import Answer, parse


class Error(Exception):
    """A refusal or a failure. `code` is the server's, or `unreachable` if no answer came."""

    def __init__(
        self, detail: str, code: str, status: int | None = None, problem: Answer | None = None
    ) -> None:
        super().__init__(detail, code, status, problem)
        self.detail = detail
        self.code = code
        self.status = status
        self.problem = problem or Answer()
        self.field: str | None = self.problem.get("field")

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class AttacheWarning(UserWarning):
    """A request succeeded, but is probably not what was meant."""


def error_of(response: httpx.Response) -> Error:
    status = response.status_code
    if response.headers.get("Content-Type") != "application/problem+json":
        return Error(f"{response.url.host} answered {status}, and not as Attaché does.", "unexpected", status)
    problem = parse(response.content)
    return Error(problem.detail, problem.code, status, problem)


def unreachable(url: str, cause: Exception) -> Error:
    return Error(f"No answer from Attaché at {url}: {cause or type(cause).__name__}", "unreachable")
