#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace FleetLedger
{
    /// <summary>Turns values into the API's JSON. The culture of the game plays no part.</summary>
    internal static class ToJson
    {
        private static readonly CultureInfo Plain = CultureInfo.InvariantCulture;

        /// <summary>Left out, a null could come to mean "all" or "the platform".</summary>
        public static T NotNull<T>(T? value, string name) where T : class =>
            value ?? throw new ArgumentNullException(name, "leave it unset instead of null");

        /// <summary>
        /// Escapes all but printable ASCII. An encoder would replace half of a surrogate pair, and
        /// so could make two ids into one. Escaped, it reaches the server, which refuses it.
        /// </summary>
        public static string String(string value)
        {
            var json = new StringBuilder("\"");
            foreach (char c in value)
            {
                if (c >= ' ' && c <= '~' && c != '"' && c != '\\') json.Append(c);
                else json.Append("\\u").Append(((int)c).ToString("x4", Plain));
            }
            return json.Append('"').ToString();
        }

        public static string Bool(bool value) => value ? "true" : "false";

        public static string Integer(IFormattable value) => String(value.ToString("D", Plain));

        public static string Bytes(byte[] value) => String(Convert.ToBase64String(value));

        public static string Duration(TimeSpan value) =>
            String(((decimal)value.Ticks / TimeSpan.TicksPerSecond).ToString(Plain) + "s");

        public static string Timestamp(DateTimeOffset value) =>
            String(value.UtcDateTime.ToString("o", Plain));

        public static string List<T>(List<T> values, Func<T, string> write)
        {
            var parts = new List<string>();
            foreach (T value in values) parts.Add(Element(value, write));
            return "[" + string.Join(",", parts) + "]";
        }

        public static string Map<T>(Dictionary<string, T> values, Func<T, string> write)
        {
            var parts = new List<string>();
            foreach (var pair in values)
                parts.Add(String(pair.Key) + ":" + Element(pair.Value, write));
            return Object(parts);
        }

        public static string Object(List<string> members) => "{" + string.Join(",", members) + "}";

        private static string Element<T>(T value, Func<T, string> write) =>
            value is null ? throw new ArgumentException("a list or map holds null") : write(value);
    }

    /// <summary>Takes values out of what JsonParser gives, or throws FormatException.</summary>
    internal static class FromJson
    {
        private static readonly CultureInfo Plain = CultureInfo.InvariantCulture;

        public static Dictionary<string, object> Object(object json) =>
            As<Dictionary<string, object>>(json);

        public static string String(object json) => As<string>(json);

        public static bool Bool(object json) => As<bool>(json);

        public static int Int32(object json) => int.Parse(String(json), Plain);

        public static uint UInt32(object json) => uint.Parse(String(json), Plain);

        public static long Int64(object json) => long.Parse(String(json), Plain);

        public static ulong UInt64(object json) => ulong.Parse(String(json), Plain);

        public static byte[] Bytes(object json) => Convert.FromBase64String(String(json));

        public static TimeSpan Duration(object json) => TimeSpan.FromTicks(
            (long)(decimal.Parse(String(json).TrimEnd('s'), Plain) * TimeSpan.TicksPerSecond));

        public static DateTimeOffset Timestamp(object json) =>
            DateTimeOffset.Parse(String(json), Plain);

        public static void List<T>(object json, List<T> into, Func<object, T> read)
        {
            foreach (object each in As<List<object>>(json)) into.Add(read(each));
        }

        public static void Map<T>(object json, Dictionary<string, T> into, Func<object, T> read)
        {
            foreach (var pair in Object(json)) into[pair.Key] = read(pair.Value);
        }

        private static T As<T>(object json) =>
            json is T value ? value : throw new FormatException("a value has the wrong type");
    }

    /// <summary>
    /// Gives dictionaries, lists, strings and bools. A number stays text, so that it never passes
    /// through floating point, and a null is dropped.
    /// </summary>
    internal sealed class JsonParser
    {
        // A stack overflow cannot be caught, and would end the game.
        private const int MaxDepth = 64;
        private readonly string text;
        private int place;

        private JsonParser(string text) => this.text = text;

        public static object Parse(string text)
        {
            var parser = new JsonParser(text);
            object? value = parser.Value(0);
            parser.SkipSpace();
            return value != null && parser.place == text.Length ? value : throw parser.Malformed();
        }

        private object? Value(int depth)
        {
            if (depth > MaxDepth) throw Malformed();
            if (Take('{')) return Members(depth);
            if (Take('[')) return Elements(depth);
            if (Take('"')) return RestOfString();
            int start = place;
            while (place < text.Length && ",]} \t\r\n".IndexOf(text[place]) < 0) place++;
            return text.Substring(start, place - start) switch
            {
                "" => throw Malformed(),
                "null" => null,
                "true" => true,
                "false" => false,
                var number => (object)number,
            };
        }

        private Dictionary<string, object> Members(int depth)
        {
            var members = new Dictionary<string, object>();
            if (Take('}')) return members;
            do
            {
                Expect('"');
                string name = RestOfString();
                Expect(':');
                if (Value(depth + 1) is object value) members[name] = value;
            } while (Take(','));
            Expect('}');
            return members;
        }

        private List<object> Elements(int depth)
        {
            var elements = new List<object>();
            if (Take(']')) return elements;
            do
            {
                if (Value(depth + 1) is object value) elements.Add(value);
            } while (Take(','));
            Expect(']');
            return elements;
        }

        private string RestOfString()
        {
            var value = new StringBuilder();
            for (char c = Next(); c != '"'; c = Next()) value.Append(c == '\\' ? Escaped() : c);
            return value.ToString();
        }

        private char Escaped() => Next() switch
        {
            'b' => '\b',
            'f' => '\f',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => (char)Convert.ToUInt16(new string(new[] { Next(), Next(), Next(), Next() }), 16),
            var itself => itself,
        };

        private char Next() => place < text.Length ? text[place++] : throw Malformed();

        private bool Take(char wanted)
        {
            SkipSpace();
            bool found = place < text.Length && text[place] == wanted;
            if (found) place++;
            return found;
        }

        private void Expect(char wanted)
        {
            if (!Take(wanted)) throw Malformed();
        }

        private void SkipSpace()
        {
            while (place < text.Length && char.IsWhiteSpace(text[place])) place++;
        }

        private FormatException Malformed() => new FormatException($"bad JSON at {place}");
    }
}
