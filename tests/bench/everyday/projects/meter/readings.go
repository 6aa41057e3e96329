// Package meter keeps electricity meter readings and works out bills from them.
package meter

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sort"
	"strconv"
	"strings"
	"time"
)

// dateLayout is how dates are written in files and on bills.
const dateLayout = "2006-01-02"

var (
	// ErrDuplicate means that the log already has a reading for that day.
	ErrDuplicate = errors.New("there is already a reading for that day")
	// ErrBackwards means that a reading would make the meter run backwards.
	ErrBackwards = errors.New("the meter cannot run backwards")
	// ErrNoReading means that the log lacks a reading that a calculation needs.
	ErrNoReading = errors.New("no reading")
)

// A Reading is what the meter showed on one day.
type Reading struct {
	Date      time.Time // midnight UTC
	KWh       int       // the running total on the dial
	Estimated bool      // guessed by the supplier, not read from the meter
}

// String formats the reading as a line that ParseReading accepts.
func (r Reading) String() string {
	line := fmt.Sprintf("%s,%d", r.Date.Format(dateLayout), r.KWh)
	if r.Estimated {
		line += ",E"
	}
	return line
}

// ParseReading parses a line such as "2024-01-31,1300" or "2024-01-31,1300,E".
// Spaces around the fields are ignored.
func ParseReading(line string) (Reading, error) {
	fields := strings.Split(line, ",")
	if len(fields) < 2 || len(fields) > 3 {
		return Reading{}, fmt.Errorf("want 2 or 3 fields, got %d", len(fields))
	}
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	date, err := time.Parse(dateLayout, fields[0])
	if err != nil {
		return Reading{}, fmt.Errorf("bad date %q", fields[0])
	}
	kwh, err := strconv.Atoi(fields[1])
	if err != nil {
		return Reading{}, fmt.Errorf("bad value %q", fields[1])
	}
	if len(fields) == 3 && fields[2] != "E" {
		return Reading{}, fmt.Errorf("unknown flag %q", fields[2])
	}
	return Reading{Date: date, KWh: kwh, Estimated: len(fields) == 3}, nil
}

// A ReadingLog holds the readings of one meter, oldest first.
// The zero value is an empty log, ready to use.
type ReadingLog struct {
	readings []Reading
}

// Load reads a log with one reading on each line, in any order.
// Blank lines are skipped. An error names the line that caused it.
func Load(r io.Reader) (*ReadingLog, error) {
	log := &ReadingLog{}
	scanner := bufio.NewScanner(r)
	for number := 1; scanner.Scan(); number++ {
		line := strings.TrimSpace(scanner.Text())
		if line == "" {
			continue
		}
		reading, err := ParseReading(line)
		if err == nil {
			err = log.Add(reading)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := scanner.Err(); err != nil {
		return nil, err
	}
	return log, nil
}

// Save writes the log in the format that Load reads.
func (l *ReadingLog) Save(w io.Writer) error {
	for _, r := range l.readings {
		if _, err := fmt.Fprintln(w, r); err != nil {
			return err
		}
	}
	return nil
}

// Len returns the number of readings.
func (l *ReadingLog) Len() int {
	return len(l.readings)
}

// search returns the index of the first reading on or after date,
// or the length of the log if there is none.
func (l *ReadingLog) search(date time.Time) int {
	return sort.Search(len(l.readings), func(i int) bool {
		return !l.readings[i].Date.Before(date)
	})
}

// Add inserts a reading at its place in time. It returns ErrDuplicate if the
// day is taken, and ErrBackwards if the value is below the reading before it
// or above the one after it. The log is unchanged after an error.
func (l *ReadingLog) Add(r Reading) error {
	i := l.search(r.Date)
	if i < len(l.readings) && l.readings[i].Date.Equal(r.Date) {
		return ErrDuplicate
	}
	if i > 0 && r.KWh < l.readings[i-1].KWh {
		return ErrBackwards
	}
	if i < len(l.readings) && r.KWh > l.readings[i].KWh {
		return ErrBackwards
	}
	l.readings = append(l.readings, Reading{})
	copy(l.readings[i+1:], l.readings[i:])
	l.readings[i] = r
	return nil
}

// On returns the reading of the given day, and whether there is one.
func (l *ReadingLog) On(date time.Time) (Reading, bool) {
	i := l.search(date)
	if i == len(l.readings) || !l.readings[i].Date.Equal(date) {
		return Reading{}, false
	}
	return l.readings[i], true
}

// A Period is the time between two readings.
type Period struct {
	From, To Reading
}

// Days returns the length of the period in days.
func (p Period) Days() int {
	return int(p.To.Date.Sub(p.From.Date).Hours() / 24)
}

// Used returns the energy used in the period, in kWh.
func (p Period) Used() int {
	return p.To.KWh - p.From.KWh
}

// DailyAverage returns the mean use in kWh a day, or 0 if the period is empty.
func (p Period) DailyAverage() float64 {
	if p.Days() == 0 {
		return 0
	}
	return float64(p.Used()) / float64(p.Days())
}

// Periods returns the period between each reading and the next, oldest first.
func (l *ReadingLog) Periods() []Period {
	var periods []Period
	for i := 1; i < len(l.readings); i++ {
		periods = append(periods, Period{From: l.readings[i-1], To: l.readings[i]})
	}
	return periods
}

// Between returns the period from one day to another.
// Both days must have a reading, or the error wraps ErrNoReading.
func (l *ReadingLog) Between(from, to time.Time) (Period, error) {
	first, ok := l.On(from)
	if !ok {
		return Period{}, fmt.Errorf("%w on %s", ErrNoReading, from.Format(dateLayout))
	}
	last, ok := l.On(to)
	if !ok {
		return Period{}, fmt.Errorf("%w on %s", ErrNoReading, to.Format(dateLayout))
	}
	return Period{From: first, To: last}, nil
}

// Span returns the period from the oldest reading to the newest.
// It returns ErrNoReading if the log has fewer than two.
func (l *ReadingLog) Span() (Period, error) {
	if len(l.readings) < 2 {
		return Period{}, ErrNoReading
	}
	return Period{From: l.readings[0], To: l.readings[len(l.readings)-1]}, nil
}

// Forecast estimates what the meter will show on a later day,
// assuming that use goes on at the average rate of the whole log.
func (l *ReadingLog) Forecast(date time.Time) (Reading, error) {
	span, err := l.Span()
	if err != nil {
		return Reading{}, err
	}
	ahead := Period{From: span.To, To: Reading{Date: date}}
	extra := span.Used() * ahead.Days() / span.Days()
	return Reading{Date: date, KWh: span.To.KWh + extra, Estimated: true}, nil
}
