"""Turns tables (text, Excel, Parquet, SQL) into a sample file. Only `conversion` is used from outside."""
