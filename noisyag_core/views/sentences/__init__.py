"""The words for every note and finding. `Note("AREA.NAME", ...)` calls `NAME` of `AREA.py`."""
