"""Tests of the store of records and the audit trail."""
