"""The tables of a memory, and how those of an older format become today's."""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"Fovl")

_OBJECTS = """CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL CHECK (origin IN ('taught', 'learned')),
    is_named INTEGER NOT NULL,
    sightings INTEGER NOT NULL,
    aliases TEXT NOT NULL, -- a list of ids, in JSON
    touched INTEGER NOT NULL -- highest for the object that was last seen or changed
)"""
_SINCE_2 = (
    f"PRAGMA user_version = {FORMAT_VERSION}",
    """CREATE TABLE views (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        object_id INTEGER NOT NULL REFERENCES objects (id),
        origin TEXT,
        source TEXT,
        time REAL,
        outlined INTEGER NOT NULL,
        box_width INTEGER NOT NULL,
        box_height INTEGER NOT NULL,
        object_from_cutout TEXT NOT NULL, -- a 3x3 matrix, in JSON
        feature_version TEXT NOT NULL,
        feature_crc32 INTEGER NOT NULL,
        features BLOB NOT NULL,
        cutout BLOB NOT NULL -- a PNG whose alpha is the mask
    )""",
    "CREATE INDEX views_by_object ON views (object_id)",
    "CREATE TABLE placements (object_id INTEGER NOT NULL REFERENCES objects (id), mark BLOB NOT NULL)",
    "CREATE INDEX placements_by_object ON placements (object_id)",
)

SCHEMA = (f"PRAGMA application_id = {APPLICATION_ID}", _OBJECTS, *_SINCE_2)
UPGRADE_FROM_1 = (
    "DROP INDEX views_by_object",
    "ALTER TABLE views RENAME TO old_views",
    *_SINCE_2,
    """INSERT INTO views SELECT id, object_id, NULL, NULL, NULL, outlined, box_width, box_height, object_from_cutout,
        feature_version, feature_crc32, features, cutout FROM old_views""",
    "DROP TABLE old_views",
)
