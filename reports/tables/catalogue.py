"""The catalogue of a report's tables."""

from __future__ import annotations

from reports.statistics.analysis import Analysis
from reports.tables import listings, matrices, problems, significance, sweeps
from reports.tables.table import Table


def build_tables(analysis: Analysis) -> dict[str, list[Table]]:
    """Return the non-empty tables of `analysis` by section, in page order. A section may have no tables."""
    tables_by_section: dict[str, list[Table]] = {}
    if analysis.has_runs:
        rank_builders = [significance.tabulate_mean_ranks, significance.tabulate_friedman] if analysis.pairs else []
        builders = {
            "Ranking": [
                listings.tabulate_ranking,
                listings.tabulate_secret_checks,
                listings.tabulate_dropped_algorithms,
            ],
            "Sweeps": [sweeps.tabulate_comparisons, sweeps.tabulate_friedman] if analysis.pairs else [],
            "Reliability": [
                listings.tabulate_flags,
                listings.tabulate_failures,
                problems.tabulate_feasibility,
                problems.tabulate_evaluation_failures,
            ],
            "Problems": [
                matrices.tabulate_problem_scores,
                problems.tabulate_published_values,
                matrices.tabulate_coco_gap,
                matrices.tabulate_best_values,
                problems.tabulate_settings,
            ],
            "Designs": [],
            "Significance": [
                significance.tabulate_accuracy,
                significance.tabulate_wilcoxon,
                significance.tabulate_improvement,
                significance.tabulate_times,
                significance.tabulate_welch,
                *rank_builders,
            ],
            "Convergence": [matrices.tabulate_anytime_scores, matrices.tabulate_aocc, problems.tabulate_ert],
            "Fronts": [matrices.tabulate_igd_plus],
            "Agents": [listings.tabulate_model_use],
        }
        tables_by_section = {
            section: [tabulate(analysis) for tabulate in section_builders]
            for section, section_builders in builders.items()
        }
        tables_by_section["Sweeps"][:0] = [sweeps.tabulate_ranks(analysis, by) for by in ("budget", "dim")]
        tables_by_section["Designs"] = list(problems.tabulate_designs(analysis))
    if analysis.has_searches:
        tables_by_section["Search"] = [listings.tabulate_searches(analysis), listings.tabulate_candidates(analysis)]
    return {
        section: [table for table in section_tables if table.rows]
        for section, section_tables in tables_by_section.items()
    }
