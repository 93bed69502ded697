SECRET_KEY = "test"
TIME_ZONE = "UTC"
STORAGE_DIR = "@DIR@"
CONF_DIR = "@DIR@"
WHISPER_DIR = "@DIR@/whisper"
LOG_DIR = "@DIR@/graphite-log"
INDEX_FILE = "@DIR@/index"
CARBONLINK_HOSTS = ["127.0.0.1:@CARBON_CACHE@"]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": "@DIR@/graphite.db",
    }
}
