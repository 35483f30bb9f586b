//! Quotas, the stores, resilience and telemetry.
