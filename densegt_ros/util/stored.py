"""Reading the product's own JSON files, which a crash or an editor may have damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from densegt_ros.util.errors import DensegtError
from densegt_ros.util.textfiles import read_json

Model = TypeVar("Model", bound=BaseModel)


def read_checked(path: Path, format_name: str, newest_version: int, model: type[Model]) -> Model:
    with naming_damage(path):
        return model.model_validate(read_json(path, format_name, newest_version))


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise DensegtError(f"{path}: is damaged ({cause}); repair the file or move it away") from error
