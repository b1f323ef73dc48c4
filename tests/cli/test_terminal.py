from daqd.cli.terminal import table


def test_a_table_aligns_wide_letters_and_numbers_and_reads_no_markup():
    rows = [("轴承", "5", "[bold]x[/] :smile:"), ("a", "1,200", "y" * 200)]
    assert table(("Name", "Hours", "Remark"), rows, right=["Hours"], indent=1) == [
        " Name  Hours  Remark",
        " 轴承      5  [bold]x[/] :smile:",
        " a     1,200  " + "y" * 200,
    ]
