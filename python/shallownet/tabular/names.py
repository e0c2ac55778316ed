"""A table of what each id is called."""

from shallownet.engine import constraints as c
from shallownet.storage.files import FilePath
from shallownet.tabular.cells import as_ids
from shallownet.tabular.roles import is_id_name
from shallownet.tabular.sources import TextFormat, blaming
from shallownet.tabular.table import read_raw
from shallownet.vectors.keys import Key


def read_names(path: FilePath, *, encoding: c.Encoding = "utf-8") -> dict[Key, str]:
    """Each id's name, from a file that `read_table` takes.

    The columns are those with "id" and with "name" or "title" in their own names, or else the first
    two. Ids are integers or strings by the rule of `Interactions.read`.
    """
    (form := TextFormat(encoding=encoding)).check()
    with blaming(path):
        raw = read_raw(path, form)
        if len(raw.names) < 2:
            raise ValueError("it needs a column of ids and one of names")
        places = range(len(raw.names))
        titled = [at for at in places if raw.names[at].lower().endswith(("name", "title"))]
        id_at = min(places, key=lambda at: (not is_id_name(raw.names[at]), at in titled))
        name_at = next(at for at in (*titled, *places) if at != id_at)
        ids, names = raw.columns({id_at: True, name_at: True}).values()
        return dict(zip(as_ids(ids).to_pylist(), names.to_pylist(), strict=True))
