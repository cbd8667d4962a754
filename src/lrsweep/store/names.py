"""The name of everything in a sweep's folder and in a job's."""

SUMMARY = "summary.csv"
PAGE = "report.html"
CURVES = "curves.png"
RATES_PICTURE = "rates.png"
RANGE_PICTURE = "range_test.png"
MASTER_CONFIG = "multirun.yaml"
TUNING = "tuning.json"
OPTUNA_RESULTS = "optimization_results.yaml"
REPRODUCE = "reproduce"
SCRIPT = "run.sh"  # in REPRODUCE
LOGS = "logs"
WORKER_LOG = "worker-{}.log"  # in LOGS
EARLIER = ".earlier"

RECORD = "trial.json"
ROWS = "metrics.csv"
SHEET = "evaluate_results({}).csv"
MODEL = "model.keras"
ERROR = "error.txt"
HYDRA = ".hydra"
CONFIG = "config.yaml"  # in HYDRA
OVERRIDES = "overrides.yaml"  # in HYDRA

# These hold patterns.
REPORT = (SUMMARY, PAGE, CURVES)
OF_SWEEP = (*REPORT, RANGE_PICTURE, MASTER_CONFIG, TUNING, OPTUNA_RESULTS, REPRODUCE)
ARTIFACTS = (ROWS, SHEET.format("*"), ERROR, RECORD)
OF_JOB = (*ARTIFACTS, HYDRA, MODEL)

OUTPUT = "multirun"  # in the launch folder
NEW_SWEEP = f"{OUTPUT}/%Y-%m-%d/%H-%M-%S-%f"
