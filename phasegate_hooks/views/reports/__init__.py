"""The reviewer's report: its words, its tables, its plots, and the two pages that hold them."""
