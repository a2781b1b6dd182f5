"""The tables and charts of the forecast study."""

from dataclasses import asdict

import pandas as pd

from edgerig.experiments.document import Chart, Document, Series
from edgerig.experiments.studies.forecast.claims import CLAIMS, RULE, favoured, judge
from edgerig.experiments.studies.forecast.grid import (
    BUSY_BOARD,
    BUSY_DEVICES_A_WORKER,
    BUSY_REPEAT,
    CONTROL,
    PAPER_METHODS,
    SETTINGS,
    Study,
    forecast_cell,
    paper_cell,
)
from edgerig.experiments.studies.study import COLUMNS, Report, claims_table
from edgerig_gateway.registry import FORECASTERS

_HEADLINE = ("deadline_met_ratio", "fog_energy_j")


def report(study: Study) -> Report:
    findings, method = judge(study), favoured(study)
    tables = {f"Forecasts in the {each} setting": _forecasts(study, each) for each in SETTINGS}
    tables["The paper's claims for CNN-BiLSTM"] = claims_table(findings, ", ".join(PAPER_METHODS))
    scores = {"accuracy": "Accuracy", "log_loss": "Log loss (nats)"}
    charts = {
        "Deadlines met against fog energy": [_trade_off(study, each) for each in SETTINGS],
        "The paper's metrics, by cluster count": [_by_classes(study, each) for each in CLAIMS],
        "Deadlines and energy, by cluster count": [_by_classes(study, each) for each in _HEADLINE],
        "Forecasts of the next class": [_scores(study, *each) for each in scores.items()],
    }
    choice = f"The results favour {method}. {RULE}" if method else "Too short to favour a method."
    title = "Demand forecasts, and what they are worth"
    document = Document(title, _introduction(study), {**tables, **charts}, [choice])
    runs = [
        cell._asdict()
        | {
            metric: asdict(study.estimate(cell, metric)) | {"by_seed": study.values(cell, metric)}
            for metric in by_seed[0]
        }
        for cell, by_seed in study.runs.items()
    ]
    summary = {key: getattr(study, key) for key in ("workload", "frames", "devices", "seeds")}
    models = [{"classes": count, **each.summary()} for count, each in study.trained.items()]
    summary |= {"runs": runs, "models": models, "favoured": method}
    return Report(document, tables, findings, summary)


def _introduction(study: Study) -> str:
    return (
        f"Workload: {study.workload}. Virtual runs of {study.frames} frames, on tasks that no "
        f"model was trained on. Each number is a mean over {len(study.seeds)} seeds ± half its "
        f"95 % interval, and energy is modelled. The default setting has "
        f"{study.devices['default']} devices. The busy one has {study.devices['busy']}, with "
        f"tasks.repeat = {BUSY_REPEAT} and a {BUSY_BOARD} worker for every "
        f"{BUSY_DEVICES_A_WORKER}; the paper's methods run in it. swarm and genetic are "
        f"dispatchers that park workers reactively. lstm and cnn-bilstm forecast for {CONTROL}, "
        f"so {CONTROL} alone shows what the networks add. Dispatch time leaves out the forecast. "
        "model is the paper's class model, trained here, and not the shipped rate model."
    )


def _forecasts(study: Study, setting: str) -> pd.DataFrame:
    """The changes are paired by seed, so their intervals are the ones to compare methods by."""
    cells = [forecast_cell(setting, method) for method in FORECASTERS]
    reactive, columns = forecast_cell(setting, "reactive"), {"Forecast": list(FORECASTERS)}
    for metric in _HEADLINE:
        heading, spec = COLUMNS[metric]
        columns |= study.columns(cells, [metric])
        columns[f"{heading} less reactive's"] = [
            "" if cell == reactive else format(study.difference(cell, reactive, metric), f"+{spec}")
            for cell in cells
        ]
    columns["Cloud share"] = [f"{study.estimate(cell, 'cloud_share').mean:.1%}" for cell in cells]
    return pd.DataFrame(columns)


def _trade_off(study: Study, setting: str) -> Chart:
    series = []
    for method in FORECASTERS:
        y, x = (study.estimate(forecast_cell(setting, method), each) for each in _HEADLINE)
        series.append(Series(method, [x.mean], [y.mean], "points", [y.margin], [x.margin]))
    return Chart(setting, "Fog energy (J)", "Deadlines met", series, ".1%")


def _by_classes(study: Study, metric: str) -> Chart:
    series = [
        study.series(method, {n: paper_cell(method, n) for n in study.trained}, metric)
        for method in (*PAPER_METHODS, CONTROL)
    ]
    heading, number_format = COLUMNS[metric]
    return Chart(heading, "Clusters", heading, series, number_format)


def _scores(study: Study, score: str, heading: str) -> Chart:
    tests, series = [each.test for each in study.trained.values()], []
    for method in tests[0]:
        name = "cnn-bilstm" if method == "model" else method
        series.append(Series(name, list(study.trained), [test[method][score] for test in tests]))
    return Chart(heading, "Clusters", heading, series)
