"""A Delta Lake table, at its current version."""

from cutline.files.byte_source import File
from cutline.files.columnar import Scanned
from cutline.files.lazy_polars import pl
from cutline.messages import InputError, cause_of, message


class Delta(Scanned):
    def __init__(self, folder: File) -> None:
        try:
            import deltalake
        except ImportError:
            raise InputError(
                message('{name} is a Delta Lake table. To read it: pip install "cutline[delta]"', name=folder.name)
            ) from None
        try:
            with folder.reading():
                # The table object holds to one version, so every pass sees the same rows.
                table = deltalake.DeltaTable(folder.path)
                if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
                    raise InputError(
                        message(
                            "the Delta Lake table {name} uses column mapping, which cutline does not read. "
                            "Export it as Parquet, or pass it as a Spark frame.",
                            name=folder.name,
                        )
                    )
                if any("://" in uri and not uri.startswith("file://") for uri in table.file_uris()):
                    raise InputError(
                        message(
                            "the Delta Lake table {name} keeps rows in remote files. "
                            "Export it as Parquet, or pass it as a Spark frame.",
                            name=folder.name,
                        )
                    )
                super().__init__(folder, pl.scan_delta(table))
        except deltalake.exceptions.DeltaError as error:
            raise InputError(
                message(
                    "cannot read the Delta Lake table {name}: {cause}.",
                    name=folder.name,
                    cause=cause_of(error),
                )
            ) from None
