import pytest

from streamnb.errors import InputError, SettingsError
from streamnb.times import epoch

CHINESE = "编号,标题,正文,分类\n007,央行,降准,财经\n"
TASKS = {"tasks": {"topic": {}, "情感": {}}}


def test_options_name_the_columns_and_the_message_keeps_its_usual_shape(saved, contents):
    options = {"text_columns": ("标题", "正文"), "label_columns": ("分类",), "id_column": "编号"}
    expected = {"id": "007", "text": "央行\n降准", "label": "财经"}
    assert contents(saved("a.csv", CHINESE), **options).messages == [expected]
    line = '{"编号": "007", "标题": "央行", "正文": "降准", "分类": "财经", "label": "旧"}'
    assert contents(saved("a.jsonl", line), **options).messages[0].items() >= expected.items()


def test_a_json_line_without_the_named_key_does_not_fall_back_on_the_usual_one(saved, contents):
    found = contents(saved("a.jsonl", '{"text": "央行", "label": "旧"}'), label_columns=("分类",))
    assert found.messages[0]["label"] is None


def test_settings_name_the_columns_and_the_fields_alike(saved, contents):
    settings = {"fields": {"text": ["标题", "正文"], "label": "分类", "id": "编号"}}
    assert contents(saved("a.csv", CHINESE), settings).messages == [
        {"编号": "007", "标题": "央行", "正文": "降准", "分类": "财经"}
    ]


@pytest.mark.parametrize(("name", "content"), [("a.csv", "post.body\n央行\n"), ("a.txt", "央行\n")])
def test_a_dotted_field_becomes_an_inner_object(saved, contents, name, content):
    found = contents(saved(name, content), {"fields": {"text": "post.body"}}, labelled=False)
    assert found.messages == [{"post": {"body": "央行"}}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {},
            "'text' or 'label'; its columns are '编号', '标题', '正文', '分类'.*--label-column",
        ),
        ({"label_columns": ("分类",)}, "no column 'text'.*--text-column"),
        (
            {"text_columns": ("标题",), "label_columns": ("分类",), "time_column": "日期"},
            "'日期'.*--time-column",
        ),
    ],
)
def test_a_missing_column_is_named_with_the_columns_there_are_and_the_option(saved, contents, options, cause):
    with pytest.raises(InputError, match=cause):
        contents(saved("a.csv", "周报\n" + CHINESE), **options)


def test_two_columns_of_one_name_are_not_chosen_between(saved, contents):
    with pytest.raises(InputError, match="columns 2 and 3 are both called 'label'"):
        contents(saved("a.csv", "text,label,label\n一,甲,乙\n"))


def test_a_file_with_no_header_is_refused_until_it_is_given_one(saved, contents):
    path = saved("train.txt", "央行降准, 股市涨\t3\n国足出线\t7\n")
    with pytest.raises(InputError, match="--columns"):
        contents(path)
    found = contents(path, columns=("text", "label"))
    assert (found.messages[0], found.rows) == ({"text": "央行降准, 股市涨", "label": "3"}, [1, 2])


def test_each_task_has_a_column_and_a_blank_answers_nothing(saved, contents):
    path = saved("a.csv", "text,主题,情感,topic\n一,财经,,旧\n二,,正面,旧\n")
    assert contents(path, TASKS, label_columns=("topic=主题",)).messages == [
        {"text": "一", "labels": {"topic": "财经"}},
        {"text": "二", "labels": {"情感": "正面"}},
    ]
    with pytest.raises(SettingsError, match="TASK=COLUMN"):
        contents(path, TASKS, label_columns=("主题",))


def test_weights_retractions_and_other_columns_go_along(saved, contents):
    path = saved("a.csv", "text,label,weight,retract,url\n一,甲,0.5,,http://a\n二,,,TRUE,\n")
    assert contents(path).messages == [
        {"text": "一", "label": "甲", "weight": 0.5, "url": "http://a"},
        {"text": "二", "retract": True},
    ]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("1,200", 1200), ("1 200", 1200), ("3.5万", 35000), ("10万+", 100000), ("0,5", 0.5), ("-3", -3)],
        *[("1.2E+3", 1200), ("１２", 12), ("n/a", "n/a"), ("NaN", "NaN"), ("1e999", "1e999"), ("1 2", "1 2")],
    ],
)
def test_numbers_are_read_as_people_write_them_and_the_rest_stays_text(saved, contents, cell, value):
    path = saved("a.csv", f'text,转发\n一,"{cell}"\n')
    assert contents(path, {"fields": {"numeric": "转发"}}, labelled=False).messages[0]["转发"] == value


def test_a_number_that_reads_two_ways_is_not_guessed(saved, contents):
    with pytest.raises(InputError, match=r"row 2: '1\.200' may be a fraction or thousands"):
        contents(saved("a.csv", "text;label;weight\n一;甲;1.200\n"))


@pytest.mark.parametrize(
    "cell",
    [
        *["2027-01-15T21:30:00+08:00", "2027-01-15T13:30:00Z", "2027/1/15 21:30", "2027.01.15 21:30:00"],
        *[
            "2027年1月15日 21点30分",
            "2027/1/15 下午9:30",
            "2027/1/15 9:30 PM",
            "15/01/2027 21:30",
            "1/15/27 21:30",
        ],
        *["Jan 15, 2027 9:30 PM", "Fri Jan 15 21:30:00 +0800 2027", "1800019800", "1800019800000"],
        *["46402.8958333333", "20270115213000", "２０２７－０１－１５ ２１：３０"],
    ],
)
def test_spellings_of_a_time_mean_the_same_moment(saved, contents, cell):
    (message,) = contents(saved("a.csv", f'text,label,time\n一,甲,"{cell}"\n')).messages
    assert epoch(message["time"]) == 1_800_019_800


@pytest.mark.parametrize("cell", ["3小时前", "1月15日", "21:30", "2027-13-45"])
def test_part_of_a_date_is_not_completed_by_guessing(saved, contents, cell):
    assert contents(saved("a.csv", f"text,label,time\n一,甲,{cell}\n")).messages[0]["time"] == cell


def test_a_date_that_reads_two_ways_needs_the_order_only_where_time_counts(saved, contents):
    path = saved("a.csv", "text,label,time\n一,甲,01/02/2027\n")
    with pytest.raises(InputError, match=r"a\.csv, row 2: '01/02/2027'.*--date-order"):
        contents(path)
    assert contents(path, date_order="dmy").messages[0]["time"].startswith("2027-02-01")
    assert contents(path, date_order="mdy").messages[0]["time"].startswith("2027-01-02")
    assert contents(path, labelled=False).messages[0]["time"] == "01/02/2027"


def test_a_spreadsheets_error_is_no_class(saved, contents):
    assert contents(saved("a.csv", "text,label\n一,#N/A\n")).messages == [{"text": "一", "label": None}]


def test_excels_truth_values_in_a_csv_are_the_classes_that_a_workbook_gives(saved, contents):
    found = contents(saved("a.csv", "text,label,prediction\nTRUE,TRUE,FALSE\n"))
    assert found.messages == [{"text": "TRUE", "label": "true", "prediction": "false"}]
