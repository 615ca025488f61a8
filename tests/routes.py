"""Who may use each of the hub's routes. test_hub_access.py fails for a route that is missing here."""

# The hub under test has the farms Hill and Vale, and every {unit}, {block} and {farm} is Hill's.
ADMINISTRATOR = {"administrator"}
TECHNICIAN = ADMINISTRATOR | {"technician"}
ANY_TECHNICIAN = TECHNICIAN | {"other technician"}
FARM = TECHNICIAN | {"grower", "key"}
SIGNED_IN = FARM | {"other technician", "other grower", "other key"}
UNIT = {"unit"}
ANYONE = SIGNED_IN | UNIT | {"stranger"}

ROUTES = {
    ("GET", "/"): SIGNED_IN,
    ("GET", "/blocks/{block}"): FARM,
    ("GET", "/blocks/{block}/download/{extension}"): FARM,
    ("GET", "/blocks/{block}/plan"): FARM,
    ("POST", "/blocks/{block}/plan"): FARM,
    ("GET", "/farms/{farm}"): FARM,
    ("GET", "/farms/{farm}/download/{extension}"): FARM,
    ("GET", "/farms/{farm}/fruit.csv"): FARM,
    ("GET", "/farms/{farm}/packing"): FARM,
    ("POST", "/farms/{farm}/packing"): FARM,
    ("GET", "/farms/{farm}/trial"): FARM,
    ("GET", "/farms/{farm}/trial/download/{extension}"): FARM,
    ("GET", "/units/{unit}"): FARM,
    ("GET", "/units/{unit}/download/{extension}"): FARM,
    ("GET", "/units/{unit}/pictures/{name}"): FARM,
    ("GET", "/units/{unit}/entries"): FARM,
    ("POST", "/units/{unit}/entries"): FARM,
    # Signing in
    ("GET", "/sign-in"): ANYONE,
    ("POST", "/sign-in"): ANYONE,
    ("POST", "/sign-out"): ANYONE,
    ("GET", "/invitation/{token}"): ANYONE,
    ("POST", "/invitation/{token}"): ANYONE,
    ("GET", "/keys"): SIGNED_IN,
    ("POST", "/keys"): SIGNED_IN,
    # Running the fleet
    ("GET", "/units"): ANY_TECHNICIAN,
    ("POST", "/units"): ANY_TECHNICIAN,
    ("GET", "/units/{unit}/technician"): FARM,
    ("POST", "/units/{unit}/technician"): TECHNICIAN,
    ("GET", "/units/{unit}/manage"): TECHNICIAN,
    ("POST", "/units/{unit}/manage"): TECHNICIAN,
    ("GET", "/admin"): ADMINISTRATOR,
    ("POST", "/admin"): ADMINISTRATOR,
    ("GET", "/admin/people/{person}"): ADMINISTRATOR,
    ("POST", "/admin/people/{person}"): ADMINISTRATOR,
    ("GET", "/admin/farms"): ADMINISTRATOR,
    ("POST", "/admin/farms"): ADMINISTRATOR,
    ("GET", "/admin/farms/{farm}"): ADMINISTRATOR,
    ("POST", "/admin/farms/{farm}"): ADMINISTRATOR,
    ("GET", "/admin/changes"): ADMINISTRATOR,
    # Programs
    ("GET", "/api/v1/blocks"): SIGNED_IN,
    ("GET", "/api/v1/blocks/{block}/report"): FARM,
    ("GET", "/api/v1/units"): SIGNED_IN,
    ("GET", "/api/v1/units/{unit}/report"): FARM,
    # Units
    ("POST", "/api/v1/hello"): UNIT,
    ("POST", "/api/v1/sync"): UNIT,
    ("POST", "/api/v1/enrol"): ANYONE,
    ("GET", "/api/v1/updates/{digest}/{offset}"): UNIT,
    ("GET", "/api/v1/journal/{after}"): UNIT,
    ("PUT", "/api/v1/pictures/{name}"): UNIT,
    ("DELETE", "/api/v1/pictures/{name}"): UNIT,
}

# What stands for each part of a path. The test adds {name}, a picture's, and {token}, an invitation's.
SAMPLES = {
    "unit": "1",
    "block": "1",
    "farm": "1",
    "person": "1",
    "extension": "csv",
    "digest": "0" * 32,
    "offset": "0",
    "after": "0",
}
