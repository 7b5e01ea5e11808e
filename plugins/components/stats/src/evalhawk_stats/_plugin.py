"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_DEFAULT_METRICS = (
    ("confusion", "_label_metrics:Confusion", "Accuracy, precision, recall, F1, FPR, FNR and MCC"),
    ("ranking", "_label_metrics:Ranking", "AUROC and AUPRC, from scores and labels"),
    ("corrected-rate", "_correction:CorrectedRate", "The rate, corrected by a sample of labels"),
    ("rate", "_judge_metrics:Rate", "How often the judge says that the criterion holds"),
    ("means", "_judge_metrics:Means", "The mean score, and the mean of each of a judge's measures"),
    ("repeats", "_repeats:Repeats", "With repeats: how often all of them pass, and any of them"),
    ("evasion", "_perturbations:Evasion", "With --perturb: changes in recall and FPR, and evasion"),
    ("ratings", "_scales:Ratings", "On a scale: the mean rating, raw and corrected by labels"),
    ("rating-agreement", "_scales:RatingAgreement", "On a scale: how near ratings are to labels"),
)
_OTHER_METRICS = (
    ("pass-all", "_repeats:PassAll", "The chance that K tries of a task all pass (pass^k)"),
    ("pass-any", "_repeats:PassAny", "The chance that one of K tries of a task passes (pass@k)"),
    ("agreement", "_report_card:Agreement", "Sensitivity, specificity, kappa, Brier, calibration"),
    ("recall-at-fpr", "_operating:RecallAtFpr", "Recall at a target FPR, on held-out rows"),
    (
        "precision-at-prevalence",
        "_operating:PrecisionAtPrevalence",
        "Precision where positives have a given share",
    ),
)


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="metric",
            name=name,
            summary=summary,
            factory=f"evalhawk_stats.{factory}",
            default=metrics is _DEFAULT_METRICS,
        )
        for metrics in (_DEFAULT_METRICS, _OTHER_METRICS)
        for name, factory, summary in metrics
    ]
